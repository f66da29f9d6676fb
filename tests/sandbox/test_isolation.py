"""Every folder, key and listener here is the test's own."""

import socket
from contextlib import chdir

import pytest

from engine.core.snapshot import BASE
from engine.core.task import Access
from engine.errors import Halt
from engine.sandbox import sandbox_problem
from tests.workspace.bench import PYTHON, everything, private_key, put, run

pytestmark = pytest.mark.parametrize("anywhere", ["overlay", "copy"], indirect=True)


@pytest.fixture(autouse=True)
def python_on_path(monkeypatch):
    monkeypatch.setenv("PATH", PYTHON.rpartition("/")[0], prepend=":")


def connect(family, address):
    return f'{PYTHON} -S -c "import _socket as s; s.socket(s.{family}).connect({address!r})"'


def test_a_command_runs_at_the_repositorys_own_path(anywhere):
    assert sandbox_problem(anywhere.home) is None
    assert run(anywhere.open(), "pwd").output == f"{anywhere.repo}\n"


def test_nothing_outside_the_workspace_is_written(anywhere, monkeypatch):
    put(anywhere.user, {"notes/a": "1", "bin/tool": "#!/bin/sh\n"})
    monkeypatch.setenv("PATH", str(anywhere.user / "bin"), prepend=":")
    workspace = anywhere.open()
    run(workspace, "true")
    before = everything(anywhere.user)
    run(
        workspace,
        "mkdir -p ../notes; echo 2 | tee ../notes/a ~/new ~/bin/tool; ln -s ~/notes l; echo 3 > l/a",
    )
    assert everything(anywhere.user) == before


def test_toolchains_in_the_home_directory_work_and_its_secrets_stay_hidden(anywhere, monkeypatch):
    tools = {
        ".pyenv/shims/snake": '#!/bin/sh\nexec "$HOME/.pyenv/versions/3/bin/snake"\n',
        ".pyenv/versions/3/bin/snake": "#!/bin/sh\necho snake\n",
        ".cargo/bin/crab": "#!/bin/sh\ncat ~/.rustup/name\n",
        ".rustup/name": "crab\n",
        ".local/share/pipx/venvs/lint/pyvenv.cfg": "",
        ".local/share/pipx/venvs/lint/bin/lint": "#!/bin/sh\necho lint\n",
        ".local/bin/lint": anywhere.user / ".local/share/pipx/venvs/lint/bin/lint",
        "work/bin/own": "#!/bin/sh\necho own\n",
        "dotfiles/linked": "#!/bin/sh\necho linked\n",
        ".local/bin/linked": anywhere.user / "dotfiles/linked",
    }
    secrets = [".ssh/id_rsa", ".netrc", ".cargo/credentials.toml", ".local/share/keyrings/a", "work/.env"]
    secrets += ["dotfiles/.env", "dotfiles/.ssh/id_rsa", "dotfiles/.git/config"]
    put(anywhere.user, tools | dict.fromkeys(secrets, "made up"))
    for folder in (".pyenv/shims", ".cargo/bin", ".local/bin", "work/bin", ""):
        monkeypatch.setenv("PATH", str(anywhere.user / folder), prepend=":")
    result = run(anywhere.open(), f"snake; crab; lint; own; linked; cd; cat {' '.join(secrets)} 2> /dev/null")
    assert result.output == "snake\ncrab\nlint\nown\nlinked\n"


def test_only_allowed_variables_reach_a_command(anywhere, monkeypatch):
    for name in ("OPENAI_API_KEY", "ENGINE_REDIS_URL", "GRANTED"):
        monkeypatch.setenv(name, "set")
    workspace = anywhere.open(access=Access(env=("GRANTED",)))
    show = "echo $OPENAI_API_KEY,$ENGINE_REDIS_URL,$GRANTED,$EXTRA"
    assert run(workspace, show).output == ",,set,\n"
    assert run(workspace, show, access=Access()).output == ",,,\n"
    assert run(workspace, show, access=Access(), env={"EXTRA": "1"}).output == ",,,1\n"


def test_a_granted_password_is_blanked_in_the_output(anywhere, monkeypatch):
    monkeypatch.setenv("DATABASE_URL", "db://app:madeup123@127.0.0.1/app")
    workspace = anywhere.open(access=Access(env=("DATABASE_URL",)))
    assert run(workspace, "echo $DATABASE_URL").output == "db://app:[secret]@127.0.0.1/app\n"


def test_the_repositorys_secret_files_are_hidden_unless_granted(anywhere):
    anywhere.commit({".gitignore": "local/\n*.rsa\n", "a": ""})
    anywhere.git("remote", "add", "origin", "https://me:madeup@127.0.0.1/a.git")
    secrets = {".env": "TOKEN=madeup123\n", "deploy.pem": private_key(), "local/db/.env": "A=madeup\n"}
    secrets |= {"jwt.rsa": private_key(), "local/jwt.priv": private_key(), ".git/credentials": "madeup\n"}
    workspace = anywhere.open(secrets)
    assert run(workspace, f"cat {' '.join(secrets)} .git/config 2> /dev/null | grep -c made").output == "0\n"
    assert "madeup" not in workspace.base.model_dump_json()
    granted = run(workspace, "cat .env", access=Access(paths=(".env",)))
    assert (granted.output, granted.after) == ("[secret]\n", BASE)


def test_the_network_is_closed_unless_granted(anywhere):
    with socket.create_server(("127.0.0.1", 0)) as listener:
        command = connect("AF_INET", listener.getsockname())
        workspace = anywhere.open(access=Access(network=True))
        assert run(workspace, command).passed
        assert "ConnectionRefusedError" in run(workspace, command, access=Access()).output


def test_the_engines_folder_stays_out_of_reach_inside_a_granted_one(anywhere):
    workspace = anywhere.open(access=Access(network=True, paths=("~",)))
    with socket.socket(socket.AF_UNIX) as server, chdir(anywhere.home):
        server.bind("server.sock")
        server.listen()
        result = run(workspace, f"touch ~/written; cd ~/.engine; ls -A; {connect('AF_UNIX', 'server.sock')}")
    assert result.output.startswith("Traceback")
    assert "FileNotFoundError" in result.output
    assert (anywhere.user / "written").exists()


@pytest.mark.parametrize(
    ("path", "cause"), [("~/.engine", "cannot be granted"), ("~/x", "not on this machine")]
)
def test_a_path_that_cannot_be_granted_halts(anywhere, path, cause):
    with pytest.raises(Halt, match=cause):
        run(anywhere.open(access=Access(paths=(path,))), "true")


def test_a_command_that_moves_a_mount_point_does_not_derail_the_next(anywhere):
    anywhere.repo = anywhere.user / "code/project"
    workspace = anywhere.open({"a": "1"})
    _, second = workspace.run(BASE, ["mv ~/code ~/moved; ln -s moved/x ~/code", "cat a"], seconds=30)
    assert second.output == "1"
