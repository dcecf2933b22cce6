"""The distillation stage: train a student on a teacher's outputs, which are computed as training proceeds."""

from contextlib import closing

import numpy as np

from miai.errors import InputError
from miai.go.coordinates import BoardSize
from miai.jit import Array
from miai.network import architectures, storage
from miai.network.graph import POLICY_OUTPUTS, VALUE_OUTPUTS, Graph
from miai.training.data.examples import HINTED_EXAMPLE, Example, create_labelled_examples
from miai.training.data.label_producer import LabelProducer
from miai.training.data.position_sampler import PositionSampler
from miai.training.data.replay_buffer import ReplayBuffer
from miai.training.learning.hints import add_student_hints, add_teacher_hints, find_trunk
from miai.training.learning.learner import Metrics
from miai.training.learning.trainer import Trainer
from miai.training.run import Run
from miai.training.stages.supervised import create_test_sets

THREADS_PER_LOADER = 4
TEST_POSITION_COUNT, HINT_POSITION_COUNT = 384, 48  # per board size
OTHER_SIZES = [BoardSize(*sides) for sides in ((5, 5), (6, 6), (7, 7), (8, 8), (11, 11), (15, 15), (12, 7), (9, 14))]
PLAYING_OUTPUTS = POLICY_OUTPUTS + VALUE_OUTPUTS
MIN_PLAYING_STEPS = 1000  # before this step, the start network or the default one plays the student's games
STUDENT_REFRESH_GROWTH = 1.3  # the student's games get the current weights when the step count has grown by this factor


def train(run: Run, student: Graph) -> Graph:
    assert run.teacher
    settings, teacher_graph = run.recipe.distil, storage.load(run.teacher).graph
    if settings.extra_blocks:
        student = architectures.insert_identity_blocks(
            student, _find_last_sum(student, "extra_blocks"), settings.extra_blocks, run.create_rng("blocks")
        )
    if settings.group_pooling and not student.has_op("group_pool"):
        student = architectures.insert_group_pooling(
            student, _find_last_sum(student, "group_pooling"), settings.group_pooling, run.create_rng("groups")
        )
    if settings.soft_policy:
        student = architectures.add_soft_policy_head(student, run.create_rng("soft policy"))
    if settings.hints:
        teacher_graph, student = _add_hints(run, teacher_graph, student)
    teacher, trainer = run.create_evaluator(teacher_graph), Trainer(run, "distil", student, settings)
    name, dtype = ("hinted", HINTED_EXAMPLE) if "hints" in student.outputs else ("examples", Example.dtype)
    buffer = ReplayBuffer(run.get_temporary_path("distil", name), settings.window, trainer.counts["labels"], dtype)
    first_player = run.create_evaluator(storage.load(run.start or storage.DEFAULT).graph)
    producer = LabelProducer(trainer, buffer, settings, teacher, first_player)
    other_size_fraction = 0 if student.fixed_size or teacher_graph.fixed_size else settings.other_sizes

    sampler, played_moves, test_examples = (
        PositionSampler(run.dataset, run.fast_policies.tables, run.create_rng("test")),
        create_test_sets(run),
        {},
    )
    for size in run.sizes:
        positions = sampler.sample_positions(TEST_POSITION_COUNT, size, held_out=True)
        test_examples[size] = create_labelled_examples(positions, teacher.predict(positions))

    def compute_test_metrics() -> Metrics:
        metrics = trainer.evaluate(test_examples)
        for name, value in trainer.evaluate(played_moves).items():
            if "top-1" in name:
                metrics[name.replace("top-1", "played move")] = value
        for size, error in producer.take_lead_errors().items():
            if size in run.sizes:
                metrics[f"held-out own-game lead error {size.width}x{size.height}"] = error
        return metrics

    def sample_batch(rng: np.random.Generator) -> Array:
        is_other_size = rng.random() < other_size_fraction
        size = OTHER_SIZES[rng.integers(len(OTHER_SIZES))] if is_other_size else run.sample_board_size(rng)
        return producer.sample_batch(size, rng)

    refresh_step: float = MIN_PLAYING_STEPS
    with (
        closing(producer),
        trainer.prefetch_batches(sample_batch, max(run.threads // THREADS_PER_LOADER, 1)) as batches,
    ):
        for _ in trainer.iterate_until_done(compute_test_metrics):
            if trainer.counts["steps"] >= refresh_step:
                producer.set_student(run.create_evaluator(trainer.get_graph().extract_subgraph(PLAYING_OUTPUTS)))
                refresh_step = STUDENT_REFRESH_GROWTH * trainer.counts["steps"]
            trainer.step(next(batches))
    return trainer.get_graph().extract_subgraph(PLAYING_OUTPUTS)


def _find_last_sum(student: Graph, key: str) -> int:
    """The layer that ends the last residual block, which the recipe's `key` needs."""
    if not (trunk := find_trunk(student)):
        raise InputError(f"distil.{key} needs a residual network with a shared trunk")
    return student.layers[trunk].inputs[0]


def _add_hints(run: Run, teacher: Graph, student: Graph) -> tuple[Graph, Graph]:
    """Return both graphs with a `hints` output, or unchanged if either has no shared trunk."""
    teacher_trunk, student_trunk, rng = find_trunk(teacher), find_trunk(student), run.create_rng("hints")
    if not (teacher_trunk and student_trunk):
        return teacher, student
    sampler = PositionSampler(run.dataset, run.fast_policies.tables, rng)
    samples = [sampler.sample_positions(HINT_POSITION_COUNT, size) for size in run.sizes]
    return add_teacher_hints(teacher, teacher_trunk, samples, run.device), add_student_hints(
        student, student_trunk, rng
    )
