from gpusteward.cli.commands.recovery.pause import resume

command = resume
