import base64
import zlib

import pytest

from engine.core.code import results
from engine.store.upgrades import upgrade
from tests.runners.outcomes import outcomes

XML = """<testsuites><testsuite name="s">
<testcase classname="c" name="é"/>
<testcase classname="c" name="b"><error message="hunter2hunter2"/></testcase>
<testcase name="c"><skipped/></testcase></testsuite></testsuites>"""
TAP = "TAP version 13\n1..3\nok 1 - a\n    not ok 1 - inner\nnot ok 2 - b\nnot ok 3 - c # TODO later\n"
GO = """{"Action":"run","Package":"p","Test":"TestA"}
{"Action":"pass","Package":"p","Test":"TestA"}
{"Action":"output","Package":"p","Output":"PASS\\n"}
{"Action":"pass","Package":"p"}
"""
COPY = "mkdir -p out/deep && cp given out/deep/report"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_junit_is_read_with_secrets_blanked(trial, encoding):
    report = trial.run(
        COPY, {"given": XML.encode(encoding)}, results=["./out/**"], secrets=["hunter2hunter2"]
    )
    assert outcomes(report) == {"c::é": "passed", "c::b": "failed", "s::c": "skipped"}
    assert report.tests["c::b"].message == "[secret]"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (TAP, {"a": "passed", "b": "passed", "b::inner": "failed", "c": "skipped"}),
        (GO, {"p::TestA": "passed"}),
    ],
)
def test_tap_and_go_are_read(trial, text, expected):
    assert outcomes(trial.run(COPY, {"given": text}, results=["**/report"])) == expected


@pytest.mark.parametrize("text", [XML[:-20], TAP[:-25], GO[:-20], "", "<html/>", "all passed", "\0\1"])
def test_a_report_that_is_cut_off_or_malformed_is_a_flaw(trial, text):
    assert "out/deep/report" in trial.run(COPY, {"given": text}, results=["out/*/*"]).flaw


@pytest.mark.parametrize("command", [":", "ln -s given link.xml", "mkfifo pipe.xml"])
def test_only_a_file_that_the_command_wrote_is_read(trial, command):
    report = trial.run(command, {"given": XML, "old.xml": XML}, results=["*.xml"])
    assert (report.flaw, report.tests) == (results.NO_REPORT, {})


@pytest.mark.parametrize("distinct", [1, 20_000])
def test_twenty_thousand_failures_stay_small_and_each_has_its_message(distinct):
    tests = [results.Test(f"c::t{n}", "failed", None, f"{n % distinct} {'x' * 700}") for n in range(20_000)]
    report = results.Report.of(tests)
    shortest = results.MESSAGE_CHARACTERS if distinct == 1 else results.SHORT_MESSAGE_CHARACTERS
    assert all(report.tests[test.id].message.startswith(test.message[:shortest]) for test in tests)
    assert len(report.model_dump_json()) < 250_000


def test_a_report_that_the_first_release_stored_still_unpacks():
    rows = b'[["a.py::t","failed","a.py","no",true,false]]'
    stored = {"runners": ["pytest"], "packed": base64.b64encode(zlib.compress(rows)).decode()}
    upgrade([{"type": "commands_ran", "reports": [stored]}])
    assert results.Report(**stored).tests == {"a.py::t": results.Test("a.py::t", "failed", "a.py", "no")}


@pytest.mark.parametrize(
    ("case", "reason"),
    [
        ('><skipped message="slow"/></testcase>', "slow"),
        ("><disabled>slow</disabled></testcase>", "slow"),
        (' status="notrun"/>', ""),
        (' status="disabled"/>', ""),
        (' status="run" result="suppressed"/>', ""),
        (' ignored="true"/>', ""),
    ],
)
def test_junit_spells_skipped_in_many_ways(trial, case, reason):
    text = f'<testsuite><testcase name="b" status="run" skip="false"/><testcase name="a"{case}</testsuite>'
    report = trial.run(COPY, {"given": text}, results=["**/report"])
    assert (outcomes(report), report.tests["a"].message) == ({"a": "skipped", "b": "passed"}, reason)


def test_tap_has_reasons_and_ignores_what_a_diagnostic_quotes(trial):
    text = "not ok 1 - a\n  ---\n  output: |\n    not ok 7 - quoted\n  ...\nok 2 - b # SKIP offline\n1..2\n"
    report = trial.run(COPY, {"given": text}, results=["**/report"])
    assert outcomes(report) == {"a": "failed", "b": "skipped"}
    assert report.tests["a"].message and report.tests["b"].message == "offline"


def test_a_test_that_ran_twice_has_failed_if_either_did():
    runs = [results.Test("a", "passed"), results.Test("a", "failed"), results.Test("a", "skipped")]
    assert outcomes(results.Report.of(runs)) == {"a": "failed"}
