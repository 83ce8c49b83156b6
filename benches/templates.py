"""Checks tooladapter against a folder of real chat templates: `python templates.py FOLDER [-v]`.

For each FOLDER/*.jinja that writes a call, it compares `build_prompt` with Jinja2 set up as in
transformers, learns a dialect, and reads back calls that the learner has not seen. `-v` prints each
dialect. Run it only on templates that you trust: Jinja2's sandbox bounds neither time nor memory.
"""

import json
import logging
import sys
import time
from collections import Counter
from dataclasses import MISSING, fields
from itertools import product
from pathlib import Path
from statistics import median

sys.path.append(str(Path(__file__).parents[1] / "tests" / "support"))

from templating import TOKENS, TOOLS, UNSEEN_CALLS, conversations, oracle, reply_of

from tooladapter import Adapter, Dialect, InvalidRequestError


def shape_for(render):
    """The first shape of messages in which the template writes a call, or None."""
    for shape in product((False, True), ("", None), (False, True)):
        if "dark blue" in (render(*conversations(*shape)["one call"]) or ""):
            return shape
    return None


def prompt_fault(source, render, shape):
    adapter = Adapter(chat_template=source, chat_template_kwargs=TOKENS)
    for name, (messages, is_open) in conversations(*shape).items():
        expected = render(messages, is_open)
        # Where a template refuses or drops a second call, we give each call a turn instead.
        if expected is None or (name == "two calls" and "Oslo" not in expected):
            continue
        if adapter.build_prompt(messages, TOOLS, add_generation_prompt=is_open) != expected:
            return f"differs for {name}"
    return None


def reading_fault(dialect, render, shape):
    adapter = Adapter(protocol=dialect, starts_in_reasoning=False)
    for calls in (UNSEEN_CALLS[:1], UNSEEN_CALLS):
        reply = reply_of(render, calls, shape)
        if reply is None or (len(calls) > 1 and "Oslo" not in reply):
            continue
        read = [(c.name, json.loads(c.arguments)) for c in adapter.parse(reply, TOOLS).tool_calls]
        if read != calls:
            return "misread" if any(call not in calls for call in read) else "missed"
    return None


def described(dialect):
    values = ((f.name, getattr(dialect, f.name), f.default) for f in fields(dialect))
    return "".join(
        f"\n    {k}: {v!r}" for k, v, default in values if default is MISSING or v != default
    )


def main(folder, verbose):
    logging.disable(logging.WARNING)
    counts, seconds = Counter(), []
    sources = {path.read_text("utf-8"): path.stem for path in sorted(Path(folder).glob("*.jinja"))}
    for source, name in {text.strip(): (text, name) for text, name in sources.items()}.values():
        render = oracle(source)
        if (shape := shape_for(render)) is None:
            continue
        counts["write a call"] += 1
        dialect, faults = None, []
        try:
            start = time.process_time()
            dialect = Dialect.from_template(source, **TOKENS)
            seconds.append(time.process_time() - start)
            faults.append(fault := reading_fault(dialect, render, shape))
            counts[f"learned, but {fault}" if fault else "learned, and read exactly"] += 1
        except InvalidRequestError as error:
            faults.append(error.problem)
        try:
            faults.append(fault := prompt_fault(source, render, shape))
            counts["exact prompt"] += fault is None
        except InvalidRequestError as error:
            faults.append(error.problem)
        if any(faults) or verbose:
            details = described(dialect) if dialect and verbose else ""
            print(f"{name}: {'; '.join(filter(None, faults))}{details}")
    for name, count in counts.items():
        print(f"{count:4} {name}")
    print(f"learning: median {median(seconds) * 1e3:.0f} ms, most {max(seconds) * 1e3:.0f} ms")


if __name__ == "__main__":
    folders = [argument for argument in sys.argv[1:] if argument != "-v"]
    if len(folders) != 1 or not Path(folders[0]).is_dir():
        sys.exit(__doc__)
    main(folders[0], "-v" in sys.argv)
