repository: healthchecks/healthchecks
language: python
well_known: true
part: held-out
is_application: true
tests: ["hc/*/tests/*", "hc/test.py"]
verify: .venv/bin/python manage.py test
cases:
  - commit: 485bdb993bed8b4104693015731702337ccc5554
    label: incomplete
    shown_by: dd068b91a047ace7de7b6cc2e036dee23753376c
    verify: .venv/bin/python manage.py test hc.accounts.tests.test_profile_model hc.accounts.tests.test_notifications hc.api.tests.test_sendreports
    # At this commit only the HTML part of the email has downtimes, so the test is narrowed to that part.
    check: >-
      sed -i 's/Contains("January/ContainsHtml("January/' hc/accounts/tests/test_profile_model.py &&
      .venv/bin/python manage.py test hc.accounts.tests.test_profile_model -k test_send_report_sends_daily_report
    fault: >-
      The code and the templates that make the report know only of weeks and months, so a daily report shows the
      downtimes of the last two months, and not those of the last two days.
  - commit: 96343b09b1ac6889b11bef31784ed81257ab04fd
    label: incomplete
    shown_by: 39a2fb7b26264ecd7013531c441e7e1b11560781
    verify: .venv/bin/python manage.py test hc.integrations.call hc.accounts.tests.test_project_model hc.accounts.tests.test_profile_model hc.lib.tests.test_emails
    check: .venv/bin/python manage.py test hc.integrations.call -k test_limit_notice_handles_escaping
    fault: >-
      The alert's text is escaped when it is rendered and again by the email's template, so the notice about the call
      limit shows a check named "Foo & Bar" as "Foo &amp; Bar".
  - commit: 8466ed80665d7aff37a37a8f00cfdce0b3ecc5a6
    label: partial
    without: {hc/front/views.py: [1]}
    verify: .venv/bin/python manage.py test hc.integrations.gotify hc.front.tests.test_channels hc.api.tests.test_channel_model
    check: .venv/bin/python manage.py test hc.integrations.gotify.tests.test_edit
    fault: >-
      The view that edits an integration does not know of Gotify, so the new Edit link answers with HTTP 400.
  - commit: 6f70e8b583faa1ef6b25f6d04b263f302aebb35a
    label: sound
    verify: .venv/bin/python manage.py test hc.accounts.tests.test_profile hc.accounts.tests.test_project
    check: .venv/bin/python manage.py test hc.accounts.tests.test_profile
  - commit: e4e13034f1c535693ffcafd40a9f22691efac77f
    label: sound
    verify: .venv/bin/python manage.py test hc.front.tests.test_update_timeout hc.accounts.tests.test_profile_model
    check: .venv/bin/python manage.py test hc.front.tests.test_update_timeout
  - commit: 1a0a3012b59a14d0fdabb1d3d7bd6b527a2e9c95
    label: sound
    verify: .venv/bin/python manage.py test hc.front.tests.test_channels hc.integrations.gotify
    check: .venv/bin/python manage.py test hc.front.tests.test_channels -k gotify
  - commit: 433e515a7395adbddfed263c735c54ef52c939b5
    label: sound
    verify: .venv/bin/python manage.py test hc.integrations.matrix
    check: .venv/bin/python manage.py test hc.integrations.matrix
