"""One target under atheris, which keeps each input that reaches new code. Takes its name, then libFuzzer's flags."""

import sys
from contextlib import ExitStack
from pathlib import Path
from random import Random

import atheris
import django

with atheris.instrument_imports(include=["firewall"], exclude=["firewall.migrations", "firewall.services"]):
    django.setup()
    import console.asgi  # noqa: F401

from bench.fuzz import gateway, targets
from bench.fuzz.mock import running_mock
from bench.fuzz.mutations import Mutator
from bench.fuzz.policy import RULES

name, *flags = sys.argv[1:]
with ExitStack() as stack:
    if name in targets.OF_THE_RELAY:
        target = targets.OF_THE_RELAY[name](RULES)
    else:
        api, mock = stack.enter_context(gateway.own_api()), stack.enter_context(running_mock())
        target = targets.OF_A_GATEWAY[name](RULES, api, mock)
    corpus, seeds = Path(f"{name}-corpus"), target.seeds
    corpus.mkdir()
    for number, seed in enumerate(seeds):
        (corpus / str(number)).write_bytes(seed)
    mutator = Mutator(seeds)

    def mutate(data, max_size, seed):
        random = Random(seed)
        return atheris.Mutate(data, max_size) if random.random() < 0.05 else mutator.mutate(data, random)[:max_size]

    atheris.Setup([name, str(corpus), *flags], target.check, custom_mutator=mutate)
    atheris.Fuzz()
