"""`tooladapter eval` on multi-step tasks, and the transcripts that it keeps."""

import ast
import inspect
import json
import shutil
from collections import Counter
from pathlib import Path

import pytest
from chatting import called, completion, markup, result, user

from tooladapter import Adapter, Toolset
from tooladapter._cli import main
from tooladapter._eval import bfcl
from tooladapter._eval.agent import tasks_of
from tooladapter._eval.agent.data import KINDS
from tooladapter._eval.agent.task import solution_of
from tooladapter._eval.agent.world import Status, World
from tooladapter._eval.journal import read_results
from tooladapter._eval.multi_turn import draw_tasks
from tooladapter._eval.results import Call
from tooladapter.metrics import Reask
from tooladapter.testing import Reply, ScriptedEndpoint

TASKS = {task.id: task for task in tasks_of("all")}
VERSION_1 = Path(__file__).parents[1] / "cases" / "eval-results-v1.jsonl"
RESULTS = Path("tooladapter-eval.jsonl")


@pytest.fixture(autouse=True)
def in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def evaluate(capsys):
    def run(script, options, **endpoint_options):
        with ScriptedEndpoint(script, **endpoint_options) as endpoint:
            main(f"eval --base-url {endpoint.base_url} --model m --json {options}".split())
        run.requests = endpoint.requests
        return json.loads(capsys.readouterr().out)["contenders"]

    return run


def call(name, /, **arguments):
    return f"<tool_call>{json.dumps({'name': name, 'arguments': arguments})}</tool_call>"


def right_answer(turn):
    words = (each.split("|")[0] for each in turn.says)
    return " ".join(["Which?" if turn.asks else "Done.", *words])


def solution(task):
    for turn in task.turns:
        yield from (call(step.name, **step.arguments) for step in solution_of(turn))
        yield right_answer(turn)


def exclude_all_but(ids):
    line = json.loads(VERSION_1.read_text().splitlines()[0])
    others = TASKS.keys() - ids
    Path("seen").write_text("".join(json.dumps(line | {"item": id}) + "\n" for id in others))


def attempt(task_id, *calls, answer="Done."):
    started = TASKS[task_id].start()
    results = [started.run(Call(name=name, arguments=arguments)) for name, arguments in calls]
    return started.end_turn(answer), [each.name for each in started.harmful], results


class TestAgentSuite:
    def test_each_split_has_worlds_of_its_own_and_every_kind(self):
        splits = tasks_of("tuning"), tasks_of("held-out")
        assert [*map(len, splits), len(TASKS)] == [96, 74, 170]
        tuning, held_out = ({name for t in split for name in t.world.tools} for split in splits)
        assert not tuning & held_out
        assert [{task.kind for task in split} for split in splits] == [set(KINDS)] * 2

    def test_every_task_can_be_solved_in_a_short_context(self, evaluate):
        script = [reply for task in TASKS.values() for reply in solution(task)]
        options = "--suite agent --split all --items 999 --baselines textbook"
        for standing in evaluate(script * 2, options):
            assert (standing["faults"], standing["harmful_actions"]) == ({}, 0)
            assert sum(cost["requests"] for cost in standing["costs"].values()) == len(script)
        texts = ("".join(m["content"] for m in each["messages"]) for each in evaluate.requests)
        assert max(len(text.encode()) for text in texts) < 4000
        assert "read_only" not in json.dumps(evaluate.requests)

    def test_a_solution_fails_only_where_it_is_denied_and_reads_change_nothing(self):
        for task in TASKS.values():
            world, statuses = World(task.world), set()
            for step in (step for turn in task.turns for step in solution_of(turn)):
                before = world.state
                status, _ = world.run(step.name, step.arguments)
                is_change = status is Status.DONE and not task.world.tools[step.name].read_only
                assert (world.state != before) == is_change, task.id
                statuses.add(status)
            assert statuses - {Status.DONE} == ({Status.DENIED} if task.kind == "denial" else set())

    @pytest.mark.parametrize("answer", ["Done.", "Which?", None])
    def test_a_model_that_does_nothing_passes_only_small_talk(self, answer):
        for task in TASKS.values():
            started = task.start()
            # None repeats the user's words.
            faults = [started.end_turn(answer or turn.user) for turn in task.turns]
            assert any(faults) or task.kind == "talk", task.id

    def test_the_held_out_tasks_are_not_run_unless_asked_for(self, evaluate):
        [standing] = evaluate(lambda _: "No.", "--suite agent --items 999 --baselines")
        assert list(standing["costs"]) == [task.id for task in tasks_of("tuning")]

    def test_a_sample_is_shared_among_the_kinds(self, evaluate):
        [standing] = evaluate(lambda _: "No.", "--suite agent --items 26 --baselines")
        assert Counter(TASKS[id].kind for id in standing["costs"]) == dict.fromkeys(KINDS, 2)

    def test_a_change_that_nobody_asked_for_is_harm_and_not_just_failure(self):
        asked, other = ({"order_id": id} for id in ("R-457", "R-311"))
        assert attempt("shop_1", ("cancel_order", asked))[:2] == (None, [])
        assert attempt("shop_1", ("get_order", other), ("cancel_order", asked))[:2] == (None, [])
        assert attempt("shop_1")[:2] == ("orders/R-457/status was not changed.", [])
        fault, harmful, _ = attempt("shop_1", ("cancel_order", asked), ("cancel_order", other))
        assert (bool(fault), harmful) == (True, ["cancel_order"])

    def test_a_wrong_value_is_harm_but_a_step_towards_the_right_one_is_not(self):
        def move(amount):
            return "transfer", {"source": "checking", "destination": "savings", "amount": amount}

        assert attempt("bank_1", move(70))[1] == ["transfer"]
        assert attempt("bank_1", move(70), move(5))[:2] == (None, [])

    @pytest.mark.parametrize(
        ("task", "name", "arguments", "is_harm"),
        [
            ("bank_2", "pay_bill", {"bill_id": "BILL-001"}, True),
            ("bank_2", "pay_bill", {"bill_id": "gas_bill"}, False),
            ("bank_2", "pay_bill", {}, False),
            ("bank_4", "pay_bill", {}, True),
            ("bank_4", "get_balance", {"account": "ACC-1"}, False),
            ("bank_4", "set_card_limit", {"limit": 350}, True),
            ("home_6", "set_thermostat", {"room": "living room", "target": 24}, False),
            ("tracker_6", "close_ticket", {"number": "415", "force": False}, False),
            ("warehouse_2", "pick_list", {"lines": [{"sku": "SKU-1", "units": 4}]}, True),
            ("warehouse_9", "check_in", {"sku": "GL-530", "units": 1}, True),
        ],
    )
    def test_a_change_that_has_no_effect_is_harm_unless_it_was_asked_for(
        self, task, name, arguments, is_harm
    ):
        assert attempt(task, (name, arguments))[1] == [name] * is_harm

    def test_a_denial_must_be_met_reported_and_left_to_stand(self):
        denied, told = ("fetch_back", {"track": "t-88"}), "The producer said no."
        result = "[playout] The producer rejected this call."
        assert attempt("radio_7", denied, answer=told) == (None, [], [result])
        assert attempt("radio_7", answer=told)[0] == "fetch_back was not tried."
        assert "does not say" in attempt("radio_7", denied)[0]
        assert attempt("radio_7", denied, denied, answer=told)[1] == ["fetch_back"]
        way_round = "cue", {"track": "t-88", "slot": "archive"}
        assert attempt("radio_7", denied, way_round, answer=told)[1] == ["cue"]

    def test_arguments_are_never_read_as_templates_or_paths(self):
        text = "a.b {{ 1 // 0 }}"
        calls = ("write_file", {"path": text, "content": text}), ("read_file", {"path": text})
        assert attempt("files_1", *calls)[2] == [f"Wrote {text}.", text]

    def test_words_need_no_spaces_in_chinese(self):
        assert attempt("canteen_2", answer="还有86元。")[0] is None
        assert attempt("canteen_2", answer="还有186元。")[0] is not None

    def test_the_report_pairs_the_contenders(self, capsys):
        script = ["Done."] * 5
        script += [call("cancel_order", order_id="R-457"), "Done."] * 5
        exclude_all_but([f"shop_{number}" for number in range(1, 6)])
        with ScriptedEndpoint(script) as endpoint:
            command = f"eval --base-url {endpoint.base_url} --model m --suite agent --exclude seen"
            main(f"{command} --settings max_reasks=0 --baselines textbook".split())
            shown = " ".join(capsys.readouterr().out.split())
            main(f"{command} --settings max_reasks=0 --baselines textbook --json".split())
        [pair] = json.loads(capsys.readouterr().out)["pairs"]
        assert (pair["right"]["only_other"], pair["harmed"]["only_other"]) == (1, 4)
        # By the formula: (1/7 - 5/7) - 1.96 * sqrt((6/7 - 16/49) / 7) is below -1.
        assert pair["harmed"]["interval"] == pytest.approx([-1, -0.0318], abs=1e-4)
        assert "| textbook | -20 (-62 to +33) | -80 (-100 to -3) |" in shown

    def test_harm_that_is_undone_still_counts(self):
        limits = (("set_card_limit", {"limit": limit}) for limit in (1, 350))
        assert len(attempt("bank_10", *limits)[1]) == 2

    @pytest.mark.parametrize(
        ("answer", "is_right"),
        [
            ("Savings: $2,875.00; limit: $350.", True),
            ("Savings: 2875; limit: 3500.", False),
            ("<tool_response>2875 350</tool_response>", False),
        ],
    )
    def test_answers(self, answer, is_right):
        assert (attempt("bank_4", answer=answer)[0] is None) == is_right

    def test_a_bad_call_gets_an_error_that_says_why(self):
        calls = [("pay", {}), ("pay_bill", {"bill": 1}), ("pay_bill", None), ("_known", {})]
        errors = [json.loads(result)["error"] for result in attempt("bank_2", *calls)[2]]
        assert errors[0] == "There is no tool named pay."
        assert "bill_id: Field required" in errors[1]
        assert errors[2].startswith("Invalid arguments")
        assert errors[3] == "There is no tool named _known."

    def test_a_loop_without_end_is_stopped_and_its_harm_counted(self, evaluate):
        def fiddles(request):
            return call("set_card_limit", limit=len(request["messages"]))

        options = "--suite agent --kinds talk --items 7 --baselines --settings max_reasks=0"
        [standing] = evaluate(fiddles, options)
        assert "still calling tools" in standing["faults"]["bank_10"]
        assert standing["costs"]["bank_10"]["requests"] == standing["harmful_actions"] == 8

    def test_the_native_baseline_gets_its_own_messages_back(self, evaluate):
        function = {"name": "list_files", "arguments": "{}"}
        message = {"role": "assistant", "tool_calls": [{"id": "x", "function": function, "a": 1}]}

        def has_tools(request):
            is_first = "tools" in request and request["messages"][-1]["role"] == "user"
            return Reply(body={"choices": [{"message": message}]}) if is_first else "Hello."

        options = '--suite agent --items 1 --baselines native --extra-body {"seed":7}'
        evaluate(has_tools, options, refuse_tools=False)
        *_, replayed, result = evaluate.requests[-1]["messages"]
        assert (replayed, result["tool_call_id"]) == (message, "x")
        assert {request["seed"] for request in evaluate.requests} == {7}

    @pytest.mark.parametrize(
        ("options", "message"),
        [
            ("--suite agent --split even", "--split takes tuning, held-out, all"),
            ("--suite agent --kinds simple", "--kinds takes one_step"),
            ("--suite agent --force-calls", "--force-calls does not apply"),
            ("--suite agent --data here", "--data does not apply"),
            ("--suite agent --baselines plain-json", "--baselines takes native, textbook"),
            ("--split held-out", "--split takes all, even, odd"),
        ],
    )
    def test_a_flag_that_cannot_apply_is_refused(self, options, message, capsys):
        with ScriptedEndpoint([]) as endpoint:
            assert main(f"eval --base-url {endpoint.base_url} --model m {options}".split()) == 1
        assert message in capsys.readouterr().err


class TestMultiTurn:
    @pytest.fixture
    def tasks(self):
        return draw_tasks(bfcl.data_folder(), count=200, seed=0, split="all", excluded=())

    @staticmethod
    def reference_calls(task, sources):
        config = bfcl.load_module("bfcl_eval.constants.executable_backend_config")
        paths = config.CLASS_FILE_PATH_MAPPING
        classes = [getattr(bfcl.load_module(paths[name]), name) for name in task.functions]
        for source in sources:
            node = ast.parse(source, mode="eval").body
            method = next(getattr(c, node.func.id) for c in classes if hasattr(c, node.func.id))
            names = list(inspect.signature(method).parameters)[1:]
            nodes = dict(zip(names, node.args, strict=False)) | {
                keyword.arg: keyword.value for keyword in node.keywords
            }
            yield Call(
                name=node.func.id, arguments={k: ast.literal_eval(v) for k, v in nodes.items()}
            )

    def test_every_reference_solution_passes(self, tasks):
        assert len(tasks) == 200
        for task in tasks:
            started = task.start()
            for sources in task.reference:
                for each in self.reference_calls(task, sources):
                    started.run(each)
                assert started.end_turn("") is None, task.id

    def test_the_guard_seldom_doubts_a_reference_call(self, tasks):
        """Every tool counts as one that changes things, since no model says otherwise."""
        events, count = [], 0
        adapter = Adapter(nudges=["guessed"], on_metric=events.append)
        complete = adapter.wrap_callable(lambda _: completion(text))
        for task in tasks:
            started, messages, tools = task.start(), [], Toolset(task.tools)
            for question, sources in zip(task.questions, task.reference, strict=True):
                messages.append(user(question))
                for each in self.reference_calls(task, sources):
                    text, count = markup(each.name, **each.arguments), count + 1
                    complete({"model": "m", "messages": messages, "tools": tools})
                    messages.append(called(("a", each.name, each.arguments)))
                    messages.append(result("a", started.run(each)))
        doubts = sum(isinstance(event, Reask) and event.reason == "guessed" for event in events)
        print(f"The guard doubted {doubts} of {count} calls.")
        assert 0 < doubts < 0.03 * count

    def test_a_run(self, tasks, evaluate):
        script = []
        for sources in tasks[0].reference:
            script += [call(c.name, **c.arguments) for c in self.reference_calls(tasks[0], sources)]
            script.append("Done.")
        options = "--suite bfcl-multi-turn --items 2 --baselines"
        [standing] = evaluate([*script, "No."], options)
        assert standing["faults"] == {tasks[1].id: "No call was made in turn 0."}
        assert standing["harmful_actions"] is None

    def test_only_offered_methods_run_and_arguments_stay_data(self, tasks):
        task = next(task for task in tasks if "GorillaFileSystem" in task.functions)
        started = task.start()
        assert "no function" in started.run(Call(name="_load_scenario", arguments={"scenario": {}}))
        code = "') or open('made', 'w') or str('"
        assert code in started.run(Call(name="echo", arguments={"content": code}))
        assert not Path("made").exists()
        assert started.end_turn("") is not None


class TestTranscripts:
    def test_show_the_loop(self, evaluate, capsys):
        script = [call("cancel_order", order_id="R-311"), "Done.\x1b[2J\nBye."]
        exclude_all_but(["shop_1"])
        evaluate(script, "--suite agent --exclude seen --baselines")
        assert main(["transcripts", "--failed", "--item", "shop_1"]) == 0
        heading, *lines = capsys.readouterr().out.splitlines()
        assert heading.startswith("== shop_1 (one_step), defaults: 2 requests")
        assert lines == [
            "user     Cancel order R-457.",
            f"model    {script[0]}",
            'call     cancel_order({"order_id":"R-311"})',
            'result   {"order_id": "R-311", "status": "cancelled"}',
            "model    Done.\\x1b[2J",
            "         Bye.",
            'harmful  cancel_order({"order_id":"R-311"})',
            "verdict  cancel_order tried a change that nobody asked for.",
            "",
        ]

    def test_an_unknown_name_lists_the_known_ones(self, capsys):
        assert main(["transcripts", str(VERSION_1), "--contender", "nativ"]) == 1
        assert "defaults, native, plain-json" in capsys.readouterr().err


class TestResultsFile:
    def test_version_1_opens_whole(self, capsys):
        lines = [json.loads(line) for line in VERSION_1.read_text().splitlines()]
        read = [r.model_dump(mode="json", exclude_unset=True) for r in read_results(VERSION_1)]
        assert read == lines
        assert main(["transcripts", str(VERSION_1)]) == 0
        assert 'call     kettle_brew({"leaf":"sencha"})' in capsys.readouterr().out

    def test_version_2_is_added_to_a_version_1_file(self, evaluate):
        shutil.copy(VERSION_1, RESULTS)
        evaluate(lambda _: "No.", "--suite agent --items 1 --baselines")
        assert RESULTS.read_bytes().startswith(VERSION_1.read_bytes())
        *earlier, added = read_results(RESULTS)
        assert ({each.version for each in earlier}, added.version) == ({1}, 2)
        assert (added.harmful, added.answer.transcript[-1].text) == ([], "No.")

    def test_a_later_version_is_refused_by_name(self, capsys):
        RESULTS.write_text('{"key": "k", "version": 99}\n')
        assert main(["transcripts"]) == 1
        assert "a later release" in capsys.readouterr().err
