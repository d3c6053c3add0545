from gpusteward.cli.commands.recovery.pause import pause

command = pause
