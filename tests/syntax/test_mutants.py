from textwrap import dedent

import pytest

from engine.syntax.mutants import has_behaviour, mutants, tripped
from engine.syntax.source import parse

FRAMES = {
    "py": "import os\ndef f(a, b):\n    {}\n",
    "js": "function f(a, b) {{\n\n  {}\n}}\n",
    "tsx": "function f(a: A, b: B) {{\n\n  {}\n}}\n",
    "go": "package p\nfunc f(a, b int) int {{\n\t{}\n}}\n",
    "rs": "fn f(a: u8, b: u8) -> bool {{\n\n    {}\n}}\n",
    "java": "class A {{\n  String f(int a) {{\n    {}\n}} }}\n",
}


def described(path, before, after):
    return [(mutant.line, mutant.mutation) for mutant in mutants(path, before, after)]


def load(text):
    names = {}
    exec(text, names)
    return names


def trips(function, *args):
    try:
        function(*args)
    except BaseException as error:
        assert "reached" in str(error)
        return True
    return False


@pytest.mark.parametrize(
    ("suffix", "old", "new", "mutation", "code"),
    [
        ("py", "return a <= b", "return a < b", "`<` → `<=`", "return a <= b"),
        ("py", "pass", "cache.clear()", "remove `cache.clear()`", "    pass"),
        ("py", "pass", "if a < b: g()", "negate `a < b`", "if not (a < b): g()"),
        ("py", "g('é😀', 1, a)", "g('é😀', 5, a)", "`5` → `4`", "g('é😀', 4, a)"),
        ("py", "pass", "x = a.strip()", "drop `.strip()`", "x = a\n"),
        ("py", "pass", "x = os.getcwd()", "`os.getcwd()` → `None`", "x = None"),
        ("py", "pass", "while a < b: g()", "make `a < b` false", "while False:"),
        ("js", "return a;", "return <p>Hi</p>;", "return `undefined` for `<p>Hi</p>`", "return undefined;"),
        ("tsx", "return <p>Ho</p>;", "return <p>Hi</p>;", "`Hi` → `XXHi`", "<p>XXHi</p>"),
        ("js", "g(a ?? b);", "g(a ?? b ?? c);", "drop `?? c`", "g(a ?? b );"),
        ("java", "g();", "switch (a) {}", "fail at `switch (a) {}`", "switch (a) {}"),
        ("go", "g()", "g(a)", "remove `g(a)`", "if false { g(a) }"),
        ("go", "g()", "x := h(a)", "fail at `x := h(a)`", 'reached") }; x := h(a)'),
        ("rs", "true", "g(a)", "return `!(…)` for `g(a)`", "!(g(a))"),
        ("java", "g();", "return g(a);", "return `null` for `g(a)`", "return null;"),
    ],
)
def test_a_changed_line_gets_one_mutant_of_what_is_new_on_it(suffix, old, new, mutation, code):
    path, frame = f"a.{suffix}", FRAMES[suffix]
    [mutant] = mutants(path, frame.format(old), frame.format(new))
    assert mutant[:3] == (path, 3, mutation)
    assert code in mutant.text
    assert parse(path, mutant.text)
    assert parse(path, tripped(path, frame.format(old), frame.format(new)))


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        (
            "a.py",
            "def f():\n  return g('a', 1)\n",
            'def f():\n    """Doc."""\n    return (g(\n"a",  # c\n1,\n))',
        ),
        ("a.py", None, '"""Doc."""\n'),
        ("a.js", "g('a')\n", '/** Doc. */\ng("a");\n'),
        ("a.go", "package p\nfunc f() { g(1) }\n", "package p\n\n// Doc.\nfunc f() {\n\tg(1)\n}\n"),
        ("a.rs", "fn f() { g(1); }", "/// Doc.\nfn f() {\n    g(1);\n}\n"),
        ("A.java", "class A { int a = 1; }", "/** Doc. */\nclass A {\n  int a = 1;\n}\n"),
    ],
)
def test_comments_and_layout_have_no_behaviour(path, before, after):
    assert not has_behaviour(path, before, after)
    assert described(path, before, after) == []
    assert tripped(path, before, after) is None


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "if a:\n  b()\n  c()\n", "if a:\n  b()\nc()\n"),
        ("a.py", "x = (a + b) * c", "x = a + b * c"),
        ("a.py", "x = (a,)", "x = (a)"),
        ("a.py", "x = 'a b'", "x = 'a  b'"),
        ("a.rs", "fn f() -> T { g() }", "fn f() -> T { g(); }"),
        ("a.go", "package p\n", "//go:build linux\npackage p\n"),
        ("a.rb", "a", "a # c"),
    ],
)
def test_what_only_looks_like_layout_has_behaviour(path, before, after):
    assert has_behaviour(path, before, after)


@pytest.mark.parametrize(
    ("path", "before", "after"),
    [
        ("a.py", "def f(a):\n  x = 1\n", "import os\ndef f(a: int) -> None:\n  x: int = 1\n"),
        ("a.ts", "let a = 1;", "import b from 'b';\ntype T = 1;\nlet a: T = 1;"),
        ("a.rs", "fn f() {}\n", "fn f() {}\n#[cfg(test)]\nmod t {\n fn g() { h(1); }\n}\n"),
    ],
)
def test_imports_types_and_inline_tests_are_left_alone(path, before, after):
    assert described(path, before, after) == []
    assert tripped(path, before, after) is None


def test_lines_that_moved_get_no_mutant_but_are_tripped():
    before, after = "def f():\n  a = 1\n  b = 2\n", "def f():\n  b = 2\n  a = 1\n"
    assert described("a.py", before, after) == []
    assert trips(load(tripped("a.py", before, after))["f"])


def test_no_mutant_of_a_counting_loop_runs_for_ever():
    after = "def f(n):\n    i = 0\n    while i < n:\n        tick()\n        i += 1\n    return i\n"
    found = list(mutants("a.py", None, after))
    assert [mutant.line for mutant in found] == [2, 3, 4, 5, 6]
    assert found[3].mutation == "leave the loop at `i += 1`"
    for mutant in found:
        names = load(mutant.text)
        names["tick"] = iter(range(10)).__next__
        names["f"](3)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("def f(a):\n  a.pop()\n  return a\n", "def f(a):\n  return a\n"),
        ("def f(a):\n  a.sort()\n  a.pop()\n", "def f(a):\n  a.sort()\n"),
        ("def f(a):\n  if a:\n    a.pop()\n", "def f(a):\n  a.pop()\n"),
    ],
)
def test_deleted_code_is_put_back_and_its_function_tripped(before, after):
    other = "def g():\n  return 1\n"
    [mutant] = mutants("a.py", before + other, after + other)
    assert mutant.mutation.startswith("put back")
    assert mutant.text == before + other
    names = load(tripped("a.py", before + other, after + other))
    assert trips(names["f"], [1])
    assert not trips(names["g"])


@pytest.mark.parametrize("path", ["a.rb", "a.py"])
def test_without_a_syntax_tree_each_hunk_is_reverted(path):
    before, after = "a (\nb\nc\nd\n", "A (\nb\n\nc\nD\n"
    assert [(m.line, m.text) for m in mutants(path, before, after)] == [
        (1, "a (\nb\n\nc\nD\n"),
        (5, "A (\nb\n\nc\nd\n"),
    ]
    assert tripped(path, before, after) is None


def test_only_a_call_that_reaches_the_change_trips():
    before = dedent("""\
        LIMIT = 1
        def f(a):
            try:
                if a: return 1
            except Exception:
                pass
        def g(a):
            "Doc."
            return a
        h = lambda: 1
        """)
    names = load(tripped("a.py", before, before.replace("1", "2").replace("g(a)", "g(a, b=0)")))
    assert names["LIMIT"] == 2
    assert names["g"].__doc__ == "Doc."
    assert not trips(names["f"], 0)
    assert trips(names["f"], 1)
    assert trips(names["g"], 0)
    assert trips(names["h"])


def test_a_change_outside_functions_is_mutated_so_that_the_file_still_imports():
    assert load(tripped("a.py", "LIMIT = 3\n", "LIMIT = 7\n"))["LIMIT"] == 6


@pytest.mark.parametrize(
    ("path", "before", "expected"),
    [
        ("A.java", "class A { A() { super(1); } }", "super(2); if (true) throw"),
        ("A.java", "class A { void f() { if (a) g(1); else h(); } }", 'reached"); g(2); } else'),
        ("a.rs", "fn f() { #[cfg(unix)] g(1); }", 'reached") }; #[cfg(unix)] g(2);'),
        ("a.rs", "fn f() { match a { A => 1, _ => 0 } }", 'reached") }; 2 }, _ => 0'),
        ("a.rs", "fn f() { const A: u8 = { 1 }; }", 'reached") }; const A: u8 = { 2 };'),
        ("a.js", "const f = () => ({a: 1});", 'reached"); return ({a: 2}); }'),
        ("a.go", "package p\nfunc f() { switch a { case 1: g() } }\n", "case 2: if true { panic("),
    ],
)
def test_a_trip_goes_where_the_compiler_allows_it(path, before, expected):
    assert expected in tripped(path, before, before.replace("1", "2"))


def test_a_new_else_trips_only_its_own_branch():
    frame = "package p\nfunc f() {{\n\tif a {{\n\t\tg()\n\t}}{}\n}}\n"
    text = tripped("a.go", frame.format(""), frame.format(" else {\n\t\th()\n\t}"))
    assert text.count("panic") == 1
    assert 'reached") }; h()' in text


def test_the_first_statement_is_put_back_below_the_imports():
    before = "import os\nSEP = os.sep\nA = 1\n"
    assert [mutant.text for mutant in mutants("a.py", before, "import os\nA = 1\n")] == [before]


def test_a_change_to_a_format_alone_has_behaviour():
    assert has_behaviour("a.py", 'label = f"{price:.2f}"\n', 'label = f"{price:.1f}"\n')


def test_a_description_says_which_of_several_like_tokens_is_meant():
    before, after = (FRAMES["py"].format(f"return a < 1 and b {sign} 2") for sign in (">", "<"))
    assert described("a.py", before, after) == [(3, "`<` → `<=` (match 2 of 2 on the line)")]
