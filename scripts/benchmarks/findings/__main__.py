"""Train `laptop`, measure each finding, and write the table of docs/alphago.md. Run it again to resume."""

import json
import re
import zipfile

from benchmarks import peers
from benchmarks.findings import policies, searches, values
from benchmarks.findings.common import OUTPUT_DIRECTORY, create_laptop_run
from miai.filesystem import replace_atomically
from miai.play.precompile import ensure_kernels_compiled
from miai.training import pipeline

DOCUMENT_PATH = peers.ROOT / "docs" / "alphago.md"
HEADER = "| Finding | The paper | miai |\n| --- | --- | --- |\n"
FINDINGS = [
    (policies.compare_fast_policy, "The fast policy trades accuracy for speed", "24.2% in 2 µs, against 55.4% in 3 ms"),
    (policies.compare_rl_with_sl, "RL beats SL without search", "80%"),
    (policies.compare_opponent_pools, "A pool of opponents generalises better than one", "stated"),
    (
        values.measure_overfitting,
        "One position a game does not overfit; whole games do",
        "0.226/0.234, against 0.19/0.37",
    ),
    (values.compare_with_rollouts, "One value pass beats 100 rollouts", "stated"),
    (values.compare_game_sources, "RL games teach value better than SL games", "stated"),
    (searches.compare_with_raw_policy, "Search beats the bare policy", "2890 against 1517 Elo"),
    (searches.compare_rollout_weights, "Value and rollouts mixed beat either alone", "2890 against 2177 and 2416 Elo"),
    (searches.compare_priors, "SL priors search better than RL priors", "stated"),
    (searches.measure_self_play_gain, "Self-play with search improves its starting network", "later work"),
]


def main() -> None:
    run, results_path = create_laptop_run("laptop"), OUTPUT_DIRECTORY / "results.json"
    OUTPUT_DIRECTORY.mkdir(parents=True, exist_ok=True)
    if not run.games[0].exists():  # a rewritten archive has new timestamps, so the run would refuse to resume
        with replace_atomically(run.games[0]) as path, zipfile.ZipFile(path, "w") as archive:
            for prefix in ("goquest/", "pro/"):
                for name, data in peers.read_record_files("nine", prefix):
                    archive.writestr(name, data)
    ensure_kernels_compiled()
    pipeline.train(run, run.recipe.stages)
    results = json.loads(results_path.read_text()) if results_path.exists() else {}
    for measure, finding, _ in FINDINGS:
        results[finding] = results.get(finding) or measure(run)
        results_path.write_text(json.dumps(results, indent=1))
        print(f"{finding}: {results[finding]}", flush=True)
    table = HEADER + "".join(
        f"| {finding} | {paper_result} | {results[finding]} |\n" for _, finding, paper_result in FINDINGS
    )
    DOCUMENT_PATH.write_text(re.sub(re.escape(HEADER) + r"(\|.*\n)*", table, DOCUMENT_PATH.read_text("utf-8")), "utf-8")


main()
