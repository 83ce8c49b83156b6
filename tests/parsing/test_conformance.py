"""The public suite canitoolcall, judged by its own checks. The model's family is never given."""

import random
from collections import Counter

from canitoolcall import checks, fixtures
from canitoolcall.results import Observation, ParsedToolCall, ParseResult, Status
from reading import streamed, whole

from tooladapter import Toolset


def starts_in_reasoning(fixture, family):
    prompt = fixture.generation_prompt
    if prompt is None:
        models = [model for model in family.reference_models if model.repo == fixture.models[0]]
        prompt = (models or family.reference_models)[0].default_generation_prompt or ""
    return prompt.rstrip().endswith(("<think>", "<|open|>think<|sep|>"))


def random_pieces(text, seed):
    generator, start = random.Random(seed), 0
    while start < len(text):
        end = start + generator.randint(1, 12)
        yield text[start:end]
        start = end


def result(reading):
    calls = tuple(ParsedToolCall(*call) for call in reading.raw_calls)
    return ParseResult(reading.content, reading.reasoning, calls)


def judge(fixture, family):
    text, tools = fixture.raw_output, Toolset(fixture.tools)
    options = {
        "truncated": "truncated" in fixture.tags,
        "starts_in_reasoning": starts_in_reasoning(fixture, family),
    }
    splits = {"characters": text} | {f"seed{seed}": random_pieces(text, seed) for seed in range(5)}
    streams = {
        label: result(streamed(pieces, tools, **options)) for label, pieces in splits.items()
    }
    return checks.run_checks(
        fixture, family, Observation(result(whole(text, tools, **options)), streams)
    )


def test_no_fixture_fails_and_nearly_all_pass_strictly():
    families = fixtures.load_families()
    rows = {f.id: judge(f, families[f.family]) for f in fixtures.load_fixtures()}
    statuses = {name: checks.case_status(found) for name, found in rows.items()}
    failures = {
        name: next(row.detail for row in rows[name] if row.status is status)
        for name, status in statuses.items()
        if status not in (Status.PASS, Status.SOFT_PASS)
    }
    assert failures == {}
    assert Counter(statuses.values())[Status.PASS] >= 455
