import json
import sys

import fakeredis
import pytest

from benchmarks.memory import __main__ as benchmark
from engine.errors import EngineError, InputError
from engine.files.settings import Override
from engine.research import memory as storing
from engine.research import recall as recalling
from engine.research.memory import Memory
from engine.research.recall import Embedder, embedder_of, recall
from engine.settings import load_settings
from tests.support.model_server import ModelServer, Raw
from tests.support.research import lesson


def recalled(memory, text, **more):
    return [conclusion.claim for conclusion in recall(memory, [text], **more)[0]]


def test_recall_matches_word_forms_and_chinese_without_spaces(lab):
    claims = [
        "Clients retry failed uploads.",
        "The logo is blue.",
        "服务器默认监听八千端口。",
        "标志是蓝色的。",
    ]
    lab.remember(*claims)
    assert recalled(lab.memory, "An upload is never retried by the client.") == [claims[0]]
    assert recalled(lab.memory, "新版服务器的默认端口改为九千") == [claims[2]]
    assert recalled(lab.memory, "the of ?") == []


def test_memories_do_not_see_each_other(lab):
    lab.remember("The logo is blue.")
    assert recalled(Memory(lab.store.redis, "other"), "logo") == []


def test_recall_reads_a_bounded_part_of_the_memory_and_still_finds_the_rare_match(lab, monkeypatch):
    lab.remember(*(f"The server has port {number}." for number in range(300)), "The server needs a zebra.")
    read, parse = [], storing._parsed
    monkeypatch.setattr(storing, "_parsed", lambda row: read.append(row) or parse(row))
    monkeypatch.setattr(recalling, "POSTINGS", 20)
    assert recalled(lab.memory, "Which port does the zebra server have?")[0] == "The server needs a zebra."
    assert len(read) <= 20


def test_superseded_and_retracted_conclusions_are_kept_but_not_recalled(lab):
    lab.remember("The port is 80.", "The port is secret.")
    lab.memory.learn("later", [lesson("The port is 443.", supersedes=[("C1", "It moved.")])])
    lab.memory.retract("c2", "A joke.")

    assert [change.reason for change in lab.memory.retract("2").changes] == ["A joke."]
    assert recalled(lab.memory, "port") == ["The port is 443."]
    assert [each.status for each in lab.memory] == ["superseded", "retracted", "current"]
    assert lab.memory.current() == 1
    with pytest.raises(InputError, match="no conclusion C9"):
        lab.memory.get("C9")


def test_the_same_claim_from_another_run_confirms_and_does_not_duplicate(lab):
    lab.remember("The port is 80.")
    assert lab.memory.learn("later", [lesson("the port  is 80")]).confirmed == ("C1",)
    assert lab.memory.size() == 1


def test_two_runs_that_supersede_one_conclusion_at_once_lose_nothing(monkeypatch):
    server = fakeredis.FakeServer()
    ours, theirs = (Memory(fakeredis.FakeRedis(server=server), "m") for _ in range(2))
    ours.learn("first", [lesson("The port is 80.")])
    write = storing._Edit.write

    def after_the_other_run(edit):
        monkeypatch.setattr(storing._Edit, "write", write)
        theirs.learn("b", [lesson("The port is 8080.", supersedes=[("C1", "B says so.")])])
        write(edit)

    monkeypatch.setattr(storing._Edit, "write", after_the_other_run)
    ours.learn("a", [lesson("The port is 443.", supersedes=[("C1", "A says so.")])])

    old, *successors = ours.lineage("C3")
    assert [(change.run_id, change.successor) for change in old.changes] == [("b", "C2"), ("a", "C3")]
    assert [each.claim for each in successors] == ["The port is 8080.", "The port is 443."]


def test_confirming_what_another_run_has_just_superseded_does_not_revive_it(lab):
    lab.remember("The port is 80.")
    lab.memory.learn("b", [lesson("The port is 443.", supersedes=[("C1", "It moved.")])])
    lab.memory.learn("a", [lesson("The port is 80.", repeats="C1")])
    assert recalled(lab.memory, "port") == ["The port is 443."]
    assert [change.kind for change in lab.memory.get("C1").changes] == ["superseded", "confirmed"]


def test_embeddings_recall_a_paraphrase_and_each_conclusion_is_embedded_once(lab):
    def embed(body):
        signs = (1 if "automobile" in text or "Cars" in text else -1 for text in body["input"])
        return Raw(200, {"data": [{"embedding": [sign, -sign, 0.5]} for sign in signs]})

    lab.remember(*(f"Filler {number}." for number in range(8)), "Cars are banned.")
    with ModelServer(embed) as server:
        load_settings().file.write_text(f"embeddings: {{model: e, base_url: '{server.url}'}}")
        embedder = embedder_of(load_settings())
        assert recalled(lab.memory, "An automobile may enter.") == []
        for _ in range(2):
            assert (
                recalled(lab.memory, "An automobile may enter.", embedder=embedder)[0] == "Cars are banned."
            )
    assert [len(request["input"]) for request in server.requests] == [1, 9, 1]


def test_a_phrase_counts_for_more_than_its_words_apart(lab):
    lab.remember("The limit of the rate is unknown.", "The rate limit is five.")
    assert recalled(lab.memory, "What is the rate limit?")[0] == "The rate limit is five."


def test_meaning_covers_what_was_learnt_since_and_passes_over_what_no_longer_stands(lab):
    embedder = Embedder("e", lambda texts: [[1 if "ar" in text else -1] * 9 for text in texts])
    lab.remember(*(f"Car {number}." for number in range(12)), "Filler.")
    recalled(lab.memory, "Tar", embedder=embedder)
    for number in range(12):
        lab.memory.retract(str(number + 1))
    lab.remember("A cart.")
    assert recalled(lab.memory, "Tar", embedder=embedder) == ["A cart.", "Filler."]


def local(model):
    return embedder_of(load_settings().but(embeddings=Override(model=f"onnx:{model}")))


def test_a_local_model_without_its_extra_names_the_extra(monkeypatch, tmp_path):
    monkeypatch.setitem(sys.modules, "onnxruntime", None)
    with pytest.raises(EngineError, match=r"\[recall\]"):
        local(tmp_path).embed(["x"])


@pytest.mark.runners
def test_a_local_model_recalls_a_paraphrase(lab, tmp_path):
    pytest.importorskip("onnxruntime")
    lab.remember("The logo is blue.", "Cars are banned.", "Uploads are retried. " * 500, "Tea is served.")
    embedder = local("Xenova/all-MiniLM-L6-v2")
    assert recalled(lab.memory, "An automobile may enter.", embedder=embedder)[0] == "Cars are banned."
    with pytest.raises(EngineError, match="cannot be loaded"):
        local(tmp_path).embed(["x"])


def test_the_judges_benchmark_scores_a_seeded_sample_and_resumes(tmp_path, capsys):
    cases = {"hit": "refutes", "miss": "refutes", "alarm": "supports", "junk": "not enough info"}
    rows = ({"id": name, "claim": "C.", "evidence": f"<{name}>", "label": cases[name]} for name in cases)
    (data := tmp_path / "data.jsonl").write_text("\n".join(map(json.dumps, rows)))

    def judge(body):
        asked = body["messages"][-1]["content"]
        relation = "consistent" if "<miss>" in asked else "conflict"
        return "?" if "<junk>" in asked else {"pairs": [{"pair": 1, "relation": relation}]}

    with ModelServer(judge) as server:
        for sample in ("2", "4"):
            endpoint = ["--base-url", server.url, "--model", "m"]
            benchmark.main(["judge", str(data), *endpoint, "--answers", f"{tmp_path}/a", "--sample", sample])
    assert len(server.requests) == 4
    assert capsys.readouterr().out.endswith("4 pairs: precision 1/2, recall 1/2\n")
