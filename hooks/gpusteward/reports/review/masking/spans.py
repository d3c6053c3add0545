"""Finds the secrets in a text: a URL, a command line, a script, a configuration file or a message.

A text may have been cut short, or quoted in JSON, so no rule needs to see the end of its secret.
"""

import base64
import re
from collections.abc import Iterable, Iterator
from functools import lru_cache

from gpusteward.reports.review.masking.names import is_credential, is_reference

Span = tuple[int, int]

_QUOTE = r"""(?:\\{0,3}["'])"""
_QUOTED = r"""\\"(?:(?!\\").)*(?:\\")?|"(?:\\.|[^"\\\n])*"?|'[^'\n]*'?"""
_SUBSTITUTION = r"\$\([^()\n]*\)|\$?\{\{[^{}\n]*\}\}"
# One word of a shell. A quote that follows it and is not closed belongs to the text around it.
_VALUE = re.compile(
    rf"""(?:{_QUOTED}|{_SUBSTITUTION}|\(["'][^()\n]*\)|\\ |\S)"""
    rf"""(?:{_SUBSTITUTION}|(?<![,:])"[^"\s,]*"|(?<![,:])'[^'\s,]*'|\\ """
    r"""|(?<=["'])[^\s"',;)}\]]|(?<!["'])(?:[^\s"']|["'](?=\w)))*"""
)
_IN_BRACES = re.compile(r"""[^\s"'${\[][^,}\n]*""")
_REST_OF_LINE = re.compile(r"[^\n]*[^\s]")
# From a flag to its value, in a script, or in a list that is written as JSON or YAML.
_GAP = rf"(?:{_QUOTE}?[ \t]*\n[ \t]*- +|{_QUOTE}?,\s+|{_QUOTE},|{_QUOTE}?(?:[ \t]|\\\r?\n|\\\\\\n)+)"
_FLAG = re.compile(rf"(?<![^\s\"'\[])(?P<flag>--?[A-Za-z][-\w]{{0,60}})(?P<gap>=|{_GAP})?")
_ASSIGNMENT = re.compile(
    rf"(?<![-\w.])(?P<name>[-\w.]{{2,80}})(?P<quote>{_QUOTE}?)\]?(?P<sign>[ \t]*(?::[-=]|=>|=(?!=)|:(?!//))[ \t]*)"
)
_NAME, _VALUE_FIELD = (rf"\b{field}{_QUOTE}?:[ \t]*" for field in ("name", "value"))
_NAMED = rf"{_NAME}{_QUOTE}?(?P<name>[-\w.]+){_QUOTE}?"
_PAIRS = (
    re.compile(rf"{_NAMED}[,\s]+{_QUOTE}?{_VALUE_FIELD}(?P<at>)"),
    re.compile(rf"{_VALUE_FIELD}(?P<at>)(?:{_QUOTED}|[^\n,]{{1,500}})[,\s]+{_QUOTE}?{_NAMED}"),
)
_PRECEDES_A_SECRET = (
    r"\b(?:user set password \d+|(?:pro|ua) attach|config set (?:apikey|password|token)|SMCIPMITool \S+ \S+)"
)
# In each, the group is the secret.
_SHAPES = tuple(
    re.compile(pattern)
    for pattern in (
        r"(?s)-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----\s*(.+?)\s*(?:-----END |\Z)",
        # A login. Its password may contain any character, and what looks like a login may be a port, or an image's tag.
        r"""://((?:[^\s/:"']*:(?!\d+/)(?:(?!://|["'],)\S){1,500}|[^\s/"']{1,500}))@(?!sha256:)""",
        r"""(?<![^\s="'])([-\w.%\\]{1,64}:(?!//)[^\s/"']{1,200})@(?!sha256:)[\w\[]""",
        # Before a host with a port, as a proxy has, a slash does not start a path.
        r"""(?:(?<=://)|(?<![^\s="']))([-\w.%\\]{1,64}:(?!//)[^\s"']{1,200})@(?!sha256:)[-\w.]+:\d{2,5}\b""",
        r"""://([-\w.%]+:(?![\d$({%<])[^\s/@"']+)["']?(?:$|(?=; ))""",
        r"""[?&](?i:key|sig|signature|x-amz-signature|x-goog-signature|code)=([^\s&"']+)""",
        r"(?:hooks\.slack\.com/\w+|discord(?:app)?\.com/api/webhooks|webhook\.office\.com/\w+)/([-\w/@]+)",
        r"\bBearer\s+((?=[a-z]*[-_.A-Z0-9])[-\w.~+/]{6,}=*)",
        r"\b((?:gh[oprsu]_|github_pat_|glpat-|xox[abeprs]-|nvapi-|hvs\.|dckr_pat_|sk-(?=ant-|proj-))[-\w]{8,})",
        r"\b(hf_[A-Za-z0-9]{20,}|sk-[A-Za-z0-9]{20,}|A[KS]IA[A-Z0-9]{12,}|AIza[-\w]{20,}|eyJ[-\w]{8,}\.[-\w.]+)",
        r"(?i)<(?:\w*password|\w*token|\w*secret|api_?key)>([^<]+)",
        r"\blogin\s+\S+\s+password\s+(\S+)",
        r"(?m)^[ \t]*(?:password|requirepass)[ \t]+([^\s=:]\S*)[ \t\r]*$",
        rf"{_PRECEDES_A_SECRET} ({_VALUE.pattern})(?<!;)",
        rf"\b(?:echo|printf)(?: -n| ['\"]?%s(?:\\n)?['\"]?)? ({_VALUE.pattern}) *\|[^|\n]{{0,200}}"
        r"(?:-stdin|passwd|sudo -S|base64)",
        rf"(?:-stdin|passwd)\b[^|\n]{{0,200}}<<< *({_VALUE.pattern})",
    )
)
_SCHEME = re.compile(r"(?i)(?:basic|bearer|token|digest|negotiate|apikey) +")
_BASE64 = re.compile(r"(?<![\w+/])[A-Za-z0-9+/]{24,}={0,2}")

_LOGIN_FLAGS = ("-u", "-U", "--user", "--proxy-user", "--creds", "--src-creds", "--dest-creds", "--login")
_CURLS_LOGIN = re.compile(r"-[sSkLfv]+u")
_LOGIN = re.compile(r"(?!\d+:\d+$)[-\w.@\\${}]*[:%](.+)", re.DOTALL)
# A short flag's meaning depends on the program. For each flag, the programs that take a secret after it.
_SHORT_FLAGS = {
    flag: re.compile(rf"(?<![-\w])(?:{programs})(?![\w])")
    for flag, programs in {
        "-p": r"sshpass|mysql\w*|mariadb|mongo\w*|racadm|ipmi\w*|bmc|redfish\w*|fence_\w+|ilorest|login"
        r"|-[uU]|--user(?:name)?",
        "-k": r"ipmi\w*",
        "-y": r"ipmitool",
        "-a": r"redis-cli",
        "-r": r"SUSEConnect",
        "-w": r"ldap\w+",
        "-b": r"curl",
        **dict.fromkeys(("-c", "-A", "-X"), r"snmp\w+"),
        "-P": r"\w*",
    }.items()
}
# With these, -p and -P are a port, a path or a switch.
_HARMLESS = re.compile(
    r"(?:^|[\s/\"'(])(?:mkdir|cp|ln|cd|pwd|df|ps|find|e?grep|pgrep|pkill|xargs|wget|rsync|tar|install"
    r"|ip6?tables|logger|journalctl|systemctl|nsenter|setsebool|kubectl|docker run|nvidia-smi|dcgmi|lsblk|lsof)"
    r"[\"',]*\s"
)
_TAKES_A_SECRET = re.compile(
    r"\b(?:sshpass|ipmi\w*|racadm|mysql\w*|redfish\w*|fence_\w+|ilorest|login)\b|\s--\s|\s\./\w"
)
_TAKES_A_PORT = re.compile(r"\b(?:ssh|scp|sftp|psql)\b")
_END_OF_COMMAND = re.compile(r"(?<!\\)\n(?![ \t]*- )|\s[|&]+\s|;\s")
_CONTEXT = 400


@lru_cache(maxsize=8192)
def spans_in(text: str, command: str = "") -> tuple[Span, ...]:
    """The secrets' positions, sorted and not overlapping. If the text is an argument, `command` is what precedes it."""
    if len(text) < 4:
        return ()
    return joined((*_by_shape(text), *_by_name(text), *_by_flag(text, command), *_encoded(text)))


def after_flag(flag: str, value: str, command: str) -> Span | None:
    """The secret in a flag's value. `command` is the command line up to the flag, which may also be a plain word."""
    if not flag.startswith("-"):
        is_announced = re.search(f"{_PRECEDES_A_SECRET}$", command)
        return (0, len(value)) if is_announced and not is_reference(value) and not _is_flag(value) else None
    if _takes_a_login(flag, command) and (login := _LOGIN.fullmatch(value)):
        return None if is_reference(value) or is_reference(login[1]) or "://" in value else login.span(1)
    if flag in _SHORT_FLAGS:
        # A program inside a substitution is not the one that gets this flag.
        command = re.sub(_SUBSTITUTION, "x", command)
        harmless, wanting = (
            max((m.end() for m in rule.finditer(f"{command} ")), default=0) for rule in (_HARMLESS, _TAKES_A_SECRET)
        )
        is_port = value.isdigit() and max((m.end() for m in _TAKES_A_PORT.finditer(command)), default=0) > wanting
        is_secret = harmless <= wanting and not is_port and bool(_SHORT_FLAGS[flag].search(f"{command} "))
    else:
        is_secret = is_credential(flag) and bool(re.fullmatch(r"[-\w]+", flag))
    return (0, len(value)) if is_secret and not is_reference(value) and not _is_flag(value) else None


def joined(spans: Iterable[Span]) -> tuple[Span, ...]:
    result: list[Span] = []
    for start, end in sorted(spans):
        if result and start <= result[-1][1]:
            result[-1] = (result[-1][0], max(end, result[-1][1]))
        else:
            result.append((start, end))
    return tuple(result)


def _takes_a_login(flag: str, command: str) -> bool:
    is_httpies = flag in ("-a", "--auth") and re.search(r"(?:^|[\s/])https?\s", f"{command} ")
    return bool(flag in _LOGIN_FLAGS or _CURLS_LOGIN.fullmatch(flag) or is_httpies)


def _is_flag(word: str) -> bool:
    return bool(re.fullmatch(r"-[A-Za-z]?|--[a-z][-a-z]*(=.*)?|[|&<>\\]+", word))


def _by_shape(text: str) -> Iterator[Span]:
    for found in (found for shape in _SHAPES for found in shape.finditer(text)):
        yield from _literal(text, _unquoted(text, *found.span(1)))


def _by_name(text: str) -> Iterator[Span]:
    done = 0
    for found in _ASSIGNMENT.finditer(text):
        if found.end() + 1 >= done and is_credential(found["name"]):
            for span in _literal(text, _assigned(text, found)):
                done = span[1]
                yield span
    for found in (found for pair in _PAIRS if "value" in text for found in pair.finditer(text)):
        if is_credential(found["name"]):
            at = found.start("at")
            is_block = re.search(r"(?:^|\n)[- \t]*value: *$", text[max(0, at - _CONTEXT) : at])
            yield from _literal(text, _scalar(text, at) if is_block else _word(text, at))


def _assigned(text: str, found: re.Match[str]) -> Span:
    name, sign, at = found["name"], found["sign"], found.end()
    before = text[max(0, found.start() - _CONTEXT) : found.start()].rpartition("\n")[2]
    nothing = (at, at)
    if before.endswith(("?", "&")) and (parameter := re.compile(r"""[^\s&"']*""").match(text, at)):
        return parameter.span()
    if before.endswith("${"):
        return (at, max(text.find("}", at), at)) if sign in (":-", ":=") else nothing
    if sign == ":-":
        at -= 1
    if before.endswith("$") or (sign == ":" and not found["quote"] and before.endswith(("/", ":"))):
        return nothing
    if scheme := _SCHEME.match(text, at):
        return _word(text, scheme.end())
    if before.endswith(("'", '"')) and not found["quote"] and sign.startswith(":"):
        # A header, which ends with its quote.
        return at, at + len(re.split(rf"\\?{before[-1]}|\n", text[at : at + 8192])[0])
    if sign == ": " and "{" in before and before.endswith(("{", ", ")) and (plain := _IN_BRACES.match(text, at)):
        return plain.span()
    is_setting = not before.strip("- \t#\"'") and not name.startswith("-") and not (sign == "=" and name.isupper())
    if is_setting:
        return _scalar(text, at)
    is_prose = (
        sign == ": " and name.lower() != "password" and re.compile(r"[A-Za-z][a-z]*(?: [a-z\"]|$)").match(text, at)
    )
    return nothing if is_prose or (sign.startswith("= ") and name.isupper()) else _word(text, at)


def _scalar(text: str, at: int) -> Span:
    """The value of a line of YAML or of an INI file, with the lines that continue it."""
    line = _REST_OF_LINE.match(text, at)
    start, end = text.rfind("\n", 0, at) + 1, line.end() if line else at
    indent = len(text[start:at]) - len(text[start:at].lstrip("- \t"))
    more = re.compile(rf"(?:\s*\n[ \t]{{{indent + 1},}}[^\n]*[^\s])+").match(text, end)
    if not line:
        # The fields of a map are judged by their own names.
        is_text = more and not re.search(r":(\s|$)", more[0])
        return (more.end() - len(more[0].lstrip()), more.end()) if more and is_text else (at, at)
    if more:
        return at, more.end()
    return _word(text, at) if line[0][0] in "\"'" else line.span()


def _by_flag(text: str, command: str) -> Iterator[Span]:
    for found in _FLAG.finditer(text):
        flag, at = found["flag"], found.end()
        if flag[:2] in ("-p", "-P", "-u") and len(flag) > 2 and not is_credential(flag):
            # As in `mysql -pSECRET`.
            flag, at = flag[:2], found.start() + 2
        elif _CURLS_LOGIN.fullmatch(flag):
            flag = "-u"
        elif not found["gap"] and not (flag in _SHORT_FLAGS and text.startswith(("'", '"'), at)):
            continue
        if flag in _SHORT_FLAGS or flag in _LOGIN_FLAGS or is_credential(flag):
            start, end = _word(text, at)
            before = _END_OF_COMMAND.split(f"{command} {text[max(0, found.start() - _CONTEXT) : found.start()]}")[-1]
            is_attached = at == found.start() + 2 and flag != "-u"
            if is_attached and not _TAKES_A_SECRET.search(before):
                continue
            if span := after_flag(flag, text[start:end], before):
                yield from _literal(text, (start + span[0], start + span[1]))


def _encoded(text: str) -> Iterator[Span]:
    for found in _BASE64.finditer(text):
        whole = found[0].rstrip("=")
        try:
            decoded = base64.b64decode(f"{whole}==").decode()
        except ValueError:
            continue
        if spans_in(decoded):
            yield found.span()


def _word(text: str, at: int) -> Span:
    if not (found := _VALUE.match(text, at)) or text[at].isspace():
        return at, at
    word = found[0].rstrip(";,")
    # A quote that opens here may close on a later line.
    is_open = word[:1] in ("'", '"') and word.count(word[0]) == 1
    if (
        is_open
        and not text.count(word[0], text.rfind("\n", 0, at) + 1, at) % 2
        and (end := text.find(word[0], at + 1)) > 0
    ):
        return at + 1, end
    # A bracket that the word has not opened closes something around it.
    while (
        word
        and (opening := {")": "(", "]": "[", "}": "{"}.get(word[-1]))
        and word.count(opening) < word.count(word[-1])
    ):
        word = word[:-1]
    return _unquoted(text, at, at + len(word))


def _unquoted(text: str, start: int, end: int) -> Span:
    for quote in ('\\"', '"', "'"):
        if end - start >= 2 * len(quote) and text.startswith(quote, start) and text.endswith(quote, 0, end):
            return start + len(quote), end - len(quote)
    return start, end


def _literal(text: str, span: Span) -> Iterator[Span]:
    """The span, unless the text there only refers to a secret."""
    value = text[slice(*span)]
    is_shell_variable = re.fullmatch(r"\$[a-z_]+", value) and text[span[0] - 1 : span[0]] != "'"
    user, _, password = value.partition(":")
    is_login = user.isidentifier() and password.startswith(("$", "{{")) and text.startswith("@", span[1])
    if not (is_reference(password if is_login else value) or is_shell_variable):
        yield span
