"""The known answers of the real simulator runs."""

import numpy as np
import pytest
from msgspec.structs import replace

from npulens.analysis.replay import Change, replay
from npulens.model.run import Cause
from tests.support.runs import assert_adds_up, by_line, costs_of, findings, problems, run_of, vendor_rows


@pytest.fixture
def gemv(shared):
    (folder,) = (shared / "ascend/gemv").iterdir()
    return folder


def test_add_charges_the_vector_work_and_not_the_barrier_behind_it(shared):
    run = run_of(shared / "ascend/add")
    lines = by_line(run)
    assert run["elapsed"] == 4004
    assert run["clock_mhz"] == 1800
    assert 0.40 <= lines[37]["wall"] / run["elapsed"] <= 0.55
    assert lines[38]["summed"] == 1760
    assert lines[38]["wall"] / run["elapsed"] < 0.05
    assert lines[11]["summed"] == 4702
    assert 300 <= lines[11]["wall"] <= 380
    assert run["idle"]["icache-miss"] == pytest.approx(426, abs=5)
    assert findings(run, "hot-line")[0]["line"] == 37
    assert {line["file"] for line in run["lines"]} == {"kernel/kernel.cpp"}
    assert not {0, 54} & lines.keys()


def test_add_reproduces_every_line_row_of_the_vendor(shared):
    (table,) = (shared / "ascend/add").rglob("*_code_exe.csv")
    expected = {row["code"]: (int(row["call_count"]), int(row["cycles"])) for row in vendor_rows(table)}
    run = run_of(shared / "ascend/add", all_frames=True)
    assert len(expected) == 76
    assert {f"{line['file']}:{line['line']}": (line["count"], line["summed"]) for line in run["lines"]} == expected
    assert_adds_up(run)


def test_gemv_dumps_alone_reproduce_every_instruction_row_of_the_vendor(gemv):
    run = run_of(gemv / "dump")
    ours = {(site["core"], site["id"]): (site["count"], site["summed"]) for site in run["sites"]}
    expected = {
        (table.parent.name, row["addr"]): (int(row["call_count"]), int(row["cycles"]))
        for table in gemv.glob("simulator/*/*_instr_exe.csv")
        for row in vendor_rows(table)
    }
    assert len(expected) == 19103
    assert {key: ours[key] for key in expected} == expected
    # The vendor leaves out the write to the loop counter.
    assert {address for _, address in ours.keys() - expected.keys()} == {"0x1168ddf0"}
    assert (run["elapsed"], run["complete"]) == (72194, True)
    assert {site["core"] for site in run["sites"] if site["wall"]} == {"core0.veccore0"}


def test_gemv_is_one_run_whichever_forms_are_there(gemv):
    whole, dumps = run_of(gemv), run_of(gemv / "dump")
    assert whole["sites"] == dumps["sites"]
    assert whole["clock_mhz"] == 1850
    assert "-g" in problems(whole)


@pytest.mark.parametrize("core", ["core1.veccore0", "core7.cubecore0"])
def test_a_cores_own_trace_agrees_with_its_dumps(gemv, core):
    traced, dumped = run_of(gemv / "simulator", core=core), run_of(gemv / "dump", core=core)
    assert traced["elapsed"] == pytest.approx(dumped["elapsed"], abs=2)
    totals = [{site["id"]: (site["lane"], site["summed"]) for site in run["sites"]} for run in (traced, dumped)]
    assert totals[0] == totals[1]


def test_cores_with_tables_and_no_trace_make_the_run_partial(gemv):
    run = run_of(gemv / "simulator")
    assert not run["complete"]
    assert "core0.veccore0, core0.veccore1 have tables but neither a trace nor dumps" in problems(run)


def test_leaky_waits_for_another_core(shared):
    run = run_of(shared / "ascend/leaky", core="core0.veccore0")
    waiting = sum(site["wall"] for site in run["sites"] if site["name"].startswith("WAIT_FLAG_DEV"))
    assert (run["elapsed"], run["complete"]) == (431083, True)
    assert sum(site["count"] for site in run["sites"]) == 11464
    assert 0.92 <= waiting / run["elapsed"] <= 0.94
    assert sum(site["busy"] for site in run["sites"] if site["lane"] == "MTE2") == 33025


def test_leaky_is_partial_and_has_no_negative_duration(shared):
    costs = costs_of(shared / "ascend/leaky")
    assert (costs.run.events.end >= costs.run.events.start).all()
    run = run_of(shared / "ascend/leaky")
    assert (run["elapsed"], run["complete"]) == (500950, False)
    assert "partial" in problems(run)
    assert {site["core"] for site in run["sites"] if site["wall"]} == {"core1.veccore1"}


@pytest.mark.parametrize("name", ["add", "gemv", "leaky"])
def test_costs_add_up_and_replay_gives_elapsed(shared, name):
    assert_adds_up(run_of(shared / "ascend" / name))
    timing = costs_of(shared / "ascend" / name).timing
    assert replay(timing.graph) == timing.elapsed


def test_implied_edges_change_no_gain(shared):
    graph = costs_of(shared / "ascend/add").timing.graph
    assert graph.first_implied < len(graph.source)
    for change in (
        Change(dropped=np.flatnonzero(graph.cause == Cause.DRAIN)),
        Change(shortened=np.arange(0, len(graph.time), 3), shortened_by=np.full(-(-len(graph.time) // 3), 20)),
    ):
        assert replay(graph, change) == replay(replace(graph, first_implied=len(graph.source)), change) < graph.elapsed
