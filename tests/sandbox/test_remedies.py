import pytest

from engine.sandbox.remedies import remedy
from tests.workspace.bench import put

UBUNTU = {"proc/sys/kernel/apparmor_restrict_unprivileged_userns": "1\n"}


@pytest.mark.parametrize(
    ("files", "runner", "words"),
    [
        (UBUNTU, "", "profile probe-engine-bwrap /usr/bin/bwrap flags=(unconfined) { userns, }"),
        (UBUNTU, "self-hosted", "sudo apparmor_parser -r"),
        (UBUNTU, "github-hosted", "- run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0"),
        ({".dockerenv": ""}, "", "--security-opt systempaths=unconfined"),
        ({".dockerenv": ""} | UBUNTU, "github-hosted", "systempaths=unconfined\nAnd on its host"),
        ({"run/.containerenv": ""}, "", "unmask=ALL"),
        ({"proc/sys/user/max_user_namespaces": "0\n"}, "", "sysctl -w user.max_user_namespaces=15000"),
        ({}, "", "It needs unprivileged user namespaces"),
    ],
)
def test_each_machine_that_forbids_namespaces_has_its_own_remedy(tmp_path, files, runner, words):
    put(tmp_path, files)
    assert words in remedy({"RUNNER_ENVIRONMENT": runner}, tmp_path)
