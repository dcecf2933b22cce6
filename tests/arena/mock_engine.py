"""A GTP engine that passes and scores every game W+1. As Black, it behaves as its argument says."""

import sys
import time

behaviour = sys.argv[1]
for line in sys.stdin:
    command, *arguments = line.split()
    reply = ""
    if command == "final_score":
        reply = "B+1" if behaviour == "dispute" else "W+1"
    elif command == "genmove":
        action = behaviour if arguments[0] == "B" else "pass"
        if action == "crash":
            sys.exit("earlier output\n" * 500 + "fatal <error> [red] 致命的")
        time.sleep({"hang": 1000, "slow": 0.05}.get(action, 0))
        while action == "flood":
            print("= thinking " * 100)
        reply = {"illegal": "Z99", "resign": "resign", "noise": "pass\n\nhello"}.get(action, "pass")
    print(f"= {reply}\n", flush=True)
