"""Run by torchrun. Prints the norm of the weight update in one process, and of its difference from two ranks'."""

import numpy as np
from torch.nn.utils import parameters_to_vector

from miai.go.coordinates import BoardSize
from miai.network import architectures
from miai.network.evaluator import Evaluator
from miai.training.distributed.data_parallel import DistributedLearner, join_process_group
from miai.training.learning.learner import Learner
from miai.training.recipe import Learning
from miai.training.stages.value import generate_value_examples

with join_process_group("cpu", 1) as is_leader:
    if is_leader:
        rng = np.random.default_rng(0)
        graph, settings = architectures.build_residual(rng, 1, 16), Learning(optimiser="sgd", rate=0.05)
        examples = generate_value_examples(Evaluator(graph), Evaluator(graph), BoardSize(5, 5), 1, 9, rng)
        learners = [learner_class(graph, settings, "cpu", 1) for learner_class in (Learner, DistributedLearner)]
        initial = parameters_to_vector(learners[0].module.parameters())
        for learner in learners:
            for count in (9, 1, 4):
                learner.step(examples[:count], 1)
        single, distributed = (parameters_to_vector(learner.module.parameters()) for learner in learners)
        print((single - initial).norm().item(), (single - distributed).norm().item())
