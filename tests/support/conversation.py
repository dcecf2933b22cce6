import time

from miai.go.coordinates import COLUMN_LETTERS


def get_vertices_with(gtp, mark):
    rows = [line.split() for line in gtp.send_command("showboard").splitlines()[2:]]
    return {COLUMN_LETTERS[x] + number for number, *marks in rows for x, each in enumerate(marks) if each == mark}


def read_first_report(gtp, command):
    """Start an analysis, read one line of it, and stop it."""
    deadline = time.monotonic() + 60
    gtp.send(command)
    assert gtp.read_line(deadline) == "=" + command.split()[0] * command[0].isdigit()
    report = gtp.read_line(deadline)
    gtp.send("")
    while gtp.read_line(deadline):
        pass
    return report
