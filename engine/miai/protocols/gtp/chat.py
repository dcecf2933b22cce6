"""Chat lines on standard error, which gtp2ogs posts to the game's Malkovich log as variations."""

import sys

from miai.protocols.bot import ChosenMove


def announce_chat_format() -> None:
    """gtp2ogs parses the chat lines only once standard error has contained the word "KataGo"."""
    print("miai writes its chat lines in KataGo's format", file=sys.stderr, flush=True)


def post_chat_line(move: ChosenMove) -> None:
    """Call before the reply, since gtp2ogs accepts a variation only while it waits for a move."""
    if not move.is_resignation:
        print(
            f"MALKOVICH:Visits {move.visits} Winrate {100 * move.win_rate:z.2f}% ScoreLead {move.lead:z.1f} "
            f"ScoreStdev {move.deviation:.1f} PV {' '.join(move.line)}",
            file=sys.stderr,
            flush=True,
        )
