repository: laixintao/iredis
language: python
well_known: false
part: held-out
is_application: true
tests: ["tests/*"]
services: [redis]
env: {REDIS_VERSION: "7"}
verify: .venv/bin/python -m pytest -q tests/unittests/command_parse tests/unittests/test_utils.py
cases:
  - commit: 0292919c2a73826a38b9475a6084b4f245d0668c
    label: partial
    without: {iredis/data/command_syntax.csv: [1]}
    check: .venv/bin/python -m pytest -q tests/unittests/command_parse -k blmove
    fault: >-
      The table of commands does not list BLMOVE, so its new grammar is never used, and the command's arguments are
      not parsed or completed.
  - commit: d7b94f526392650825f110180b7ec02063252393
    label: partial
    without: {iredis/client.py: [3, 4]}
    verify: .venv/bin/python -m pytest -q tests/unittests/test_entry.py tests/unittests/test_client.py -k "not peek"
    check: .venv/bin/python -m pytest -q tests/unittests/test_client.py -k test_iredis_with_username
    fault: >-
      The user name reaches the client, which does not pass it to the connection, so --username is ignored and the
      client signs in as the default user.
  - commit: fb6763ca7615870dbd457eb2b853f0627f97e43b
    label: sound
    check: .venv/bin/python -m pytest -q tests/unittests/command_parse -k copy
  - commit: c8fc012920e4c0dede3bf737853e155066dc32c6
    label: sound
    check: .venv/bin/python -m pytest -q tests/unittests/command_parse -k hrandfield
