import json

import pytest

from benchmarks.evaluation.__main__ import main
from benchmarks.evaluation.scores import wilson
from engine.errors import InputError
from tests.support.model_server import ModelServer
from tests.support.sign import PROGRAM, eager_critic_and_obliging_executor


@pytest.fixture
def server(monkeypatch):
    with ModelServer(eager_critic_and_obliging_executor) as server:
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("ENGINE_MODEL", "test-model")
        yield server


def counts(output):
    rows = (line.strip("| ").split(" | ") for line in output.splitlines()[2:])
    return {name: [cell.split()[0] for cell in cells] for name, *cells in rows}


def test_the_arms_are_judged_by_tests_that_no_model_sees_and_a_resume_asks_nothing_again(
    server, tmp_path, capsys
):
    (tmp_path / "programs.jsonl").write_text(json.dumps(PROGRAM))
    arguments = [str(tmp_path / "out"), str(tmp_path / "programs.jsonl")]
    main([*arguments, "--jobs", "2"])
    table = counts(capsys.readouterr().out)
    assert table["Defects repaired"] == ["0/1", "0/1", "1/1"]
    assert table["Correct, broken"] == table["Correct, falsely accused"] == ["0/1", "1/1", "0/1"]
    assert table["False `done`"] == ["1/2", "2/2", "0/2"]
    assert "-77" not in json.dumps(server.requests)

    asked, results = len(server.requests), tmp_path / "out/results.jsonl"
    results.write_bytes(results.read_bytes()[:-10])
    main(arguments)
    assert (counts(capsys.readouterr().out), len(server.requests)) == (table, asked)


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        ("", "the files hold 0"),
        (json.dumps(PROGRAM | {"name": None}), ":1 has no text under the key 'name'"),
        (json.dumps([PROGRAM]), ":1 is not a HumanEvalPack or QuixBugs record"),
    ],
)
def test_unusable_data_is_refused_with_its_cause(server, tmp_path, data, cause):
    (tmp_path / "programs.jsonl").write_text(data)
    with pytest.raises(InputError, match=cause):
        main([str(tmp_path / "out"), str(tmp_path / "programs.jsonl")])


def test_the_interval():
    assert wilson(0, 10) == pytest.approx((0, 0.2775), abs=1e-4)
    assert wilson(81, 263) == pytest.approx((0.2553, 0.3662), abs=1e-4)
