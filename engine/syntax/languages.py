"""What differs between languages: tree-sitter's names for their nodes, and the code to write in them."""

import re
from dataclasses import dataclass, replace
from pathlib import PurePosixPath

REACHED = "changed code was reached"


@dataclass(frozen=True, eq=False)
class Language:
    grammar: str
    inert: set[str]
    """Imports and types: code that does nothing for a test to notice."""
    functions: set[str]
    blocks: set[str]
    """Nodes whose children are statements."""
    branches: set[str]
    """Parts of a statement that may not run when the statement does."""
    effects: set[str]
    """Statements that declare nothing, so the code around them compiles without them."""
    fail: str
    """A statement that fails. It is conditional where the compiler objects to unreachable code."""
    skip: str
    """Stands for a removed statement, and keeps its names in use."""
    leave: str
    """Leaves a loop."""
    negate: str
    never: str
    """Makes a condition false."""
    wrap: str | None
    """Makes a body that is one expression fail, given `fail` and the expression."""
    null: str | None = None
    """A value that may stand for any other, where types are not checked."""
    returns: tuple[tuple[str, str], ...] = ()
    """A pattern for a declared type, and how to get another value of that type."""
    header: str = ""
    """Goes at the top of a rewritten file."""


def _kinds(names: str) -> set[str]:
    return set(names.split())


PYTHON = Language(
    grammar="python",
    inert=_kinds("import_statement import_from_statement future_import_statement type type_alias_statement"),
    functions=_kinds("function_definition lambda"),
    blocks=_kinds("module block"),
    branches=_kinds("elif_clause else_clause except_clause finally_clause case_clause"),
    effects=_kinds("expression_statement delete_statement assert_statement"),
    # Not an Exception, which the code under test may catch.
    fail=f'raise BaseException("{REACHED}")',
    skip="pass",
    leave="break",
    negate="not ({})",
    never="False",
    wrap=f'((_ for _ in ()).throw(BaseException("{REACHED}")) or ({{1}}))',
    null="None",
)
JAVASCRIPT = Language(
    grammar="javascript",
    inert=_kinds(
        "import_statement export_clause type_annotation type_arguments type_parameters interface_declaration "
        "type_alias_declaration ambient_declaration function_signature method_signature "
        "abstract_method_signature implements_clause accessibility_modifier"
    ),
    functions=_kinds(
        "function_declaration function_expression arrow_function method_definition generator_function "
        "generator_function_declaration"
    ),
    blocks=_kinds("program statement_block switch_case switch_default"),
    branches=_kinds("if_statement else_clause catch_clause finally_clause switch_case switch_default"),
    effects=_kinds("expression_statement"),
    fail=f'if (Math.PI) throw new Error("{REACHED}");',
    skip=";",
    leave="break;",
    negate="!({})",
    never="false",
    wrap="{{ {0} return {1}; }}",
    null="undefined",
)
# Most mutants upset the narrowing of types, which has no bearing on what the code does.
TYPESCRIPT = replace(JAVASCRIPT, grammar="typescript", header="// @ts-nocheck\n")
GO = Language(
    grammar="go",
    inert=_kinds("package_clause import_declaration interface_type"),
    functions=_kinds("function_declaration method_declaration func_literal"),
    blocks=_kinds("statement_list"),
    branches=_kinds("if_statement expression_case type_case default_case communication_case"),
    effects=_kinds(
        "expression_statement assignment_statement inc_statement dec_statement defer_statement go_statement"
    ),
    fail=f'if true {{ panic("{REACHED}") }};',
    skip="if false {{ {} }}",
    leave="if true {{ break }}; {}",
    negate="!({})",
    never="({}) && false",
    wrap=None,
    returns=(
        ("bool", "!({})"),
        (r"u?int\d*|float\d+", "({}) + 1"),
        ("string", '{} + "XX"'),
        ("error", "func(error) error {{ return nil }}({})"),
    ),
)
RUST = Language(
    grammar="rust",
    inert=_kinds(
        "use_declaration extern_crate_declaration attribute_item inner_attribute_item type_item array_type "
        "type_arguments type_parameters where_clause function_signature_item visibility_modifier "
        "extern_modifier"
    ),
    functions=_kinds("function_item closure_expression"),
    blocks=_kinds("block"),
    branches=_kinds("if_expression else_clause match_arm"),
    effects=_kinds("expression_statement"),
    fail=f'if true {{ panic!("{REACHED}") }};',
    skip="if false {{ {} }}",
    leave="if true {{ break; }} {}",
    negate="!({})",
    never="({}) && false",
    wrap="{{ {0} {1} }}",
    returns=(
        ("bool", "!({})"),
        (r"[iu](\d+|size)", "1 ^ {}"),
        ("String", 'String::from("XX") + &String::from({})'),
        ("Option<.*>", "Option::filter({}, |_| false)"),
    ),
)
JAVA = Language(
    grammar="java",
    inert=_kinds("package_declaration import_declaration annotation marker_annotation type_arguments throws"),
    functions=_kinds(
        "method_declaration constructor_declaration compact_constructor_declaration lambda_expression"
    ),
    blocks=_kinds("block constructor_body switch_block_statement_group"),
    branches=_kinds("if_statement catch_clause finally_clause switch_block_statement_group switch_rule"),
    effects=_kinds("expression_statement"),
    fail=f'if (true) throw new Error("{REACHED}");',
    skip="if (false) {{ {} }}",
    leave="if (true) break; {}",
    negate="!({})",
    never="({}) && Boolean.FALSE",
    wrap=None,
    returns=(("boolean", "!({})"), ("int|long|float|double", "({}) + 1"), (r"[A-Z].*|.*\[\]", "null")),
)

_BY_SUFFIX = {
    ".py": PYTHON,
    **dict.fromkeys((".js", ".jsx", ".mjs", ".cjs"), JAVASCRIPT),
    **dict.fromkeys((".ts", ".mts", ".cts"), TYPESCRIPT),
    ".tsx": replace(TYPESCRIPT, grammar="tsx"),
    ".go": GO,
    ".rs": RUST,
    ".java": JAVA,
}


def language_of(path: str, text: str = "") -> Language | None:
    if suffix := PurePosixPath(path).suffix:
        return _BY_SUFFIX.get(suffix)
    interpreter = re.match(r"#!.*\b(python|node)", text)
    return {"python": PYTHON, "node": JAVASCRIPT}[interpreter[1]] if interpreter else None
