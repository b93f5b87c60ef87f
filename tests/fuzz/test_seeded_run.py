"""A short run of the fuzzer, the same every time. `make fuzz` is the long one."""

from random import Random

import pytest

from bench.fuzz import policy, targets
from bench.fuzz.mock import running_mock
from bench.fuzz.mutations import Mutator

every_target = pytest.mark.parametrize("name", [*targets.OF_THE_RELAY, *targets.OF_A_GATEWAY])


@pytest.fixture
def make_target(request):
    with running_mock() as mock:

        def make(name, rules):
            if name in targets.OF_THE_RELAY:
                return targets.OF_THE_RELAY[name](rules)
            return targets.OF_A_GATEWAY[name](rules, request.getfixturevalue("server").new_workspace(), mock)

        yield make


@every_target
def test_mutated_input_breaks_nothing_and_frees_no_call(name, make_target):
    target, random = make_target(name, policy.RULES), Random(1)
    seeds = target.seeds
    mutator = Mutator(seeds)
    for data in [*seeds, *(mutator.mutate(random.choice(seeds), random) for _ in range(100))]:
        target.check(data)


@every_target
def test_the_checks_notice_a_gateway_that_stops_nothing(name, make_target):
    target = make_target(name, [])
    with pytest.raises(AssertionError, match=r"released|denied tool|unmasked"):
        for seed in target.seeds:
            target.check(seed)
