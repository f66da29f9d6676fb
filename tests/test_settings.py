import re
import subprocess
import sys
from pathlib import Path
from typing import get_args

import pytest

from engine.core.chat import Price, Role
from engine.core.events import Options
from engine.errors import InputError
from engine.files.settings import SettingsFile
from engine.llm import redact, require_model
from engine.settings import ANTHROPIC_URL, OPENAI_URL, load_settings

ROOT = Path(__file__).parents[1]
HERE, THERE = "http://127.0.0.1:1/v1", "http://127.0.0.1:2/v1"


@pytest.fixture
def load(tmp_path):
    def load(text=None, **env):
        if text is not None:
            (tmp_path / "settings.yaml").write_text(text, encoding="utf-8")
        return load_settings({"ENGINE_HOME": str(tmp_path), **env})

    return load


def destination(settings, role="planner"):
    endpoint = settings.endpoint(role)
    return endpoint.base_url, endpoint.key and endpoint.key.get_secret_value()


def test_the_flag_beats_the_environment_which_beats_the_file(load):
    text = "model: saved\nredis_url: redis://saved"
    assert load(text).profile("planner").model == "saved"
    assert load(text, ENGINE_MODEL=" ").profile("planner").model == "saved"
    settings = load(text, ENGINE_MODEL="exported", ENGINE_REDIS_URL="redis://exported")
    assert (settings.profile("planner").model, settings.redis_url) == ("exported", "redis://exported")
    assert settings.profile("planner", "flagged").model == "flagged"


def test_the_working_directory_has_no_say(tmp_path, monkeypatch):
    (tmp_path / "settings.yaml").write_text(f"base_url: {THERE}")
    (tmp_path / ".env").write_text(f"OPENAI_BASE_URL={THERE}")
    monkeypatch.chdir(tmp_path)
    settings = load_settings({"HOME": str(tmp_path / "user")})
    assert (settings.home, settings.base_url) == (tmp_path / "user/.probe-engine", None)


def test_a_role_keeps_what_it_sets_and_inherits_the_rest(load):
    settings = load("model: m\ncontext_tokens: 8000\nroles:\n  critic: c\n  executor: {context_tokens: 4000}")
    seen = [settings.profile(role, "flagged") for role in ("planner", "critic", "executor")]
    assert [(p.model, p.context_tokens, p.output_tokens) for p in seen] == [
        ("flagged", 8000, 2000),
        ("c", 8000, 2000),
        ("flagged", 4000, 1000),
    ]


@pytest.mark.parametrize(
    ("model", "url", "context", "output"),
    [
        ("claude-haiku-4-5", ANTHROPIC_URL, 200_000, 16_384),
        ("claude-sonnet-4-6", HERE, 1_000_000, 16_384),
        ("us.anthropic.claude-haiku-4-5-20251001-v1:0", HERE, 200_000, 16_384),
        ("claude-not-yet-listed", ANTHROPIC_URL, 200_000, 16_384),
        ("gemini-2.5-flash", "https://generativelanguage.googleapis.com/v1beta/openai", 1_048_576, 16_384),
        ("google/gemini-not-yet-listed", "https://openrouter.ai/api/v1", 1_000_000, 16_384),
        ("gpt-4", OPENAI_URL, 8192, 4096),
        ("not-yet-listed", OPENAI_URL, 128_000, 16_384),
        ("gpt-oss-20b", HERE, 32_768, 8192),
    ],
)
def test_a_known_model_has_its_real_context_size_unless_the_user_sets_one(load, model, url, context, output):
    profile = load(f"model: {model}\nbase_url: {url}").profile("critic")
    assert (profile.context_tokens, profile.output_tokens) == (context, output)
    assert (
        load(f"model: {model}\nbase_url: {url}\ncontext_tokens: 5000").profile("critic").context_tokens
        == 5000
    )


@pytest.mark.parametrize("text", ["verifier: none", "verifier: None", "roles: {verifier: none}"])
def test_the_verifier_can_be_switched_off(load, text):
    settings = load(text, ENGINE_MODEL="m", OPENAI_BASE_URL=HERE)
    require_model(settings, Options())
    assert settings.profile("verifier") is None
    assert settings.profile("critic").model == "m"


def test_a_price_is_never_applied_to_another_model(load):
    text = f"model: m\nbase_url: {HERE}\nprice: {{input: 1, output: 2}}\nroles: {{critic: c}}"
    assert load(text).profile("planner").price == Price(input=1, output=2)
    assert load(text).profile("critic").price is None
    assert load(text).profile("planner", "flagged").price is None
    assert load(text, ENGINE_MODEL="other").profile("planner").price is None
    assert load(text, OPENAI_BASE_URL=THERE).profile("planner").price is None


@pytest.mark.parametrize(
    ("text", "env", "expected"),
    [
        ("", {"OPENAI_API_KEY": "e"}, (OPENAI_URL, "e")),
        ("", {"OPENAI_API_KEY": "e\r\n", "OPENAI_BASE_URL": HERE + "/chat/completions"}, (HERE, "e")),
        ("api_key: f", {"OPENAI_API_KEY": "e"}, (OPENAI_URL, "e")),
        (f"base_url: {HERE}", {"OPENAI_API_KEY": "e"}, (HERE, None)),
        (f"base_url: {HERE}\napi_key_env: OPENAI_API_KEY", {"OPENAI_API_KEY": "e"}, (HERE, "e")),
        (f"base_url: {HERE}\napi_key: f", {"OPENAI_API_KEY": "e"}, (HERE, "f")),
        (f"base_url: {HERE}\napi_key: f", {"OPENAI_BASE_URL": HERE + "/"}, (HERE, "f")),
        (f"base_url: {HERE}\napi_key: f", {"OPENAI_BASE_URL": THERE}, (THERE, None)),
        ("api_key: f", {"OPENAI_BASE_URL": THERE}, (THERE, None)),
        (f"api_key: f\nroles:\n  planner:\n    base_url: {THERE}", {"OPENAI_API_KEY": "e"}, (THERE, None)),
        (f"roles:\n  planner:\n    base_url: {THERE}\n    api_key: r", {}, (THERE, "r")),
        (f"base_url: {HERE}\nroles:\n  critic:\n    base_url: {THERE}\n    api_key: r", {}, (HERE, None)),
        ("api: anthropic", {"OPENAI_API_KEY": "e", "OPENAI_BASE_URL": HERE}, (ANTHROPIC_URL, None)),
        ("api: anthropic\napi_key: f", {}, (ANTHROPIC_URL, "f")),
        ("api: anthropic", {"ANTHROPIC_API_KEY": "a", "ANTHROPIC_BASE_URL": HERE[:-3]}, (HERE, "a")),
        (f"api: anthropic\nbase_url: {HERE}", {"ANTHROPIC_API_KEY": "a"}, (HERE, None)),
        (
            "api: anthropic\nbase_url: https://api.anthropic.com",
            {"ANTHROPIC_API_KEY": "a"},
            (ANTHROPIC_URL, "a"),
        ),
        ("api_key: f\nroles: {planner: {api: anthropic}}", {"ANTHROPIC_API_KEY": "a"}, (ANTHROPIC_URL, "a")),
        ("api: anthropic\napi_key: f\nroles: {planner: {api: chat}}", {}, (OPENAI_URL, None)),
        (
            f"base_url: {HERE}\nroles:\n  planner: {{api: anthropic}}",
            {"ANTHROPIC_API_KEY": "a"},
            (HERE, None),
        ),
        ("", {"ANTHROPIC_API_KEY": "a", "ANTHROPIC_BASE_URL": "unused"}, (OPENAI_URL, None)),
    ],
)
def test_a_key_goes_only_to_the_base_url_that_it_was_given_with(load, text, env, expected):
    assert destination(load(text, **env)) == expected


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: m\nmodle: m", "settings.yaml:2: unknown key 'modle'. Did you mean 'model'?"),
        ("roles:\n  critik: m", "settings.yaml:2: roles: unknown key 'critik'. Did you mean 'critic'?"),
        ("critic: m", "It belongs under 'roles'"),
        ("roles: {planner: none}", "only the verifier can be none"),
        ("base_url: localhost:11434", "base_url: must be a URL"),
        ("base_url: http://me:sk-secret@host/v1", "must not hold a user name or password"),
        ("context_tokens: 8k", "must be a plain number"),
        ("context_tokens: 4096\noutput_tokens: 4096", "at most half"),
        ("price: {input: -1, output: 1}", "cannot be negative"),
        ("price: {input: 1}", "price.output: is required"),
        ("roles:\n  critic: {api_key: sk-secret}", "settings.yaml:2: roles.critic: a key needs a base_url"),
        ("roles:\n  critic: {price: {input: 1, output: 1}}", "a price needs a model"),
        ("api_key: ${MY_KEY}", "api_key_env"),
        ("api_key_env: sk-secret", "the name of an environment variable"),
        ("model: m\napi_key:sk-secret\n", "settings.yaml:2: the colon after a key needs a space"),
        ("api_key: 'sk-secret\n", "never closed"),
    ],
)
def test_a_wrong_setting_is_named_and_no_key_is_shown(load, text, message):
    with pytest.raises(InputError, match=re.escape(message)) as caught:
        load(text)
    assert "sk-secret" not in str(caught.value)


@pytest.mark.parametrize("name", ["OPENAI_BASE_URL", "ENGINE_REDIS_URL"])
def test_a_wrong_variable_is_named(load, name):
    with pytest.raises(InputError, match=f"^{name} must"):
        load(**{name: "localhost:1"})


def test_without_a_model_the_error_shows_what_to_set(load):
    with pytest.raises(InputError) as caught:
        require_model(load(), Options())
    for words in ("OpenAI:", "Ollama", "compatible", "export ENGINE_MODEL=", "export OPENAI_BASE_URL="):
        assert words in str(caught.value)
    require_model(load(), Options(replay="blob"))
    require_model(load(OPENAI_BASE_URL=HERE), Options(model="m"))


def test_a_missing_key_is_named_before_any_call(load):
    with pytest.raises(InputError, match="set OPENAI_API_KEY"):
        require_model(load(ENGINE_MODEL="m"), Options())
    with pytest.raises(InputError, match="MY_KEY is not set"):
        require_model(load(f"model: m\nbase_url: {HERE}\napi_key_env: MY_KEY"), Options())


def test_every_secret_is_redacted_whether_or_not_it_is_in_use(load):
    url = "redis://me:hunter%2F2000@host/0"
    settings = load("api_key: sk-file/1234", OPENAI_API_KEY="sk-env-1234", ENGINE_REDIS_URL=url)
    text = rf"sk-env-1234 sk-file/1234 sk-file\/1234 sk-file%2F1234 hunter/2000 {url}"
    assert redact(settings, text) == "[redacted] " * 5 + "redis://me:[redacted]@host/0"
    assert not re.search("1234|hunter", repr(settings))


def test_a_short_password_is_redacted_in_its_url_and_ordinary_words_survive(load):
    settings = load(OPENAI_API_KEY="x", ENGINE_REDIS_URL="redis://:pw@host")
    assert redact(settings, "x = pw at redis://:pw@host") == "x = pw at redis://:[redacted]@host"


@pytest.mark.parametrize(
    "name",
    [
        "anthropic",
        "gemini",
        "openai",
        "azure-openai",
        "openrouter",
        "deepseek",
        "ollama",
        "vllm",
        "llama-cpp",
    ],
)
def test_each_sample_gives_every_role_a_model(load, name):
    text = (ROOT / "config" / f"{name}.yaml").read_text(encoding="utf-8")
    keys = dict.fromkeys(re.findall(r"\w+_API_KEY", text), "a-key")
    settings = load(text, **keys)
    require_model(settings, Options())
    assert all(settings.profile(role) for role in get_args(Role))
    url, key = destination(settings)
    assert (key == "a-key") == url.startswith("https://")


def test_the_manual_names_every_setting_and_its_example_loads(load):
    page = (ROOT / "docs/settings.md").read_text(encoding="utf-8")
    assert [name for name in SettingsFile.model_fields if f"| `{name}` |" not in page] == []
    example = re.search(r"```yaml\n(.*?)```", page, re.DOTALL)[1]
    assert load(example).profile("executor").context_tokens == 32768


def test_settings_and_connecting_import_nothing_heavy():
    script = """
import sys
from engine.core.events import Options
from engine.llm import connect
from engine.settings import load_settings
connect(load_settings(), Options(), None)
print(sorted({"openai", "httpx2", "redis", "ruamel.yaml", "chardet"} & set(sys.modules)))
"""
    assert subprocess.check_output([sys.executable, "-c", script], cwd=ROOT, text=True).strip() == "[]"


def test_a_home_under_an_unknown_user_is_a_clear_error():
    with pytest.raises(InputError, match="no such home directory"):
        load_settings({"ENGINE_HOME": "~no-such-user-here/runs"})
