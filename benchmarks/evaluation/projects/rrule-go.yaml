repository: teambition/rrule-go
language: go
well_known: false
part: held-out
tests: ["*_test.go"]
verify: go test .
cases:
  - commit: d760a885516396b298a2752bf17c7bc896ded689
    label: partial
    without: {rruleset.go: [1]}
    check: go test -run DTStartTimezoneRespected .
    fault: Set.DTStart still sets the field of its rules directly, so their occurrences keep the old time zone.
  - commit: bc3ad6a7b3c6e1f88df7ba982280221d9aeaff61
    label: partial
    without: {str.go: [4]}
    verify: GO111MODULE=off go test .
    check: GO111MODULE=off go test .
    fault: The TZID parameter is never read, so 'EXDATE;TZID=Europe/Moscow:20180223T100000' is still refused as unsupported.
  - commit: c1f7f0e689af6822de00e8e62484b8524815fac5
    label: sound
    verify: GO111MODULE=off go test .
    check: GO111MODULE=off go test -run TestSetTrickyTimeZones .
    run: true
  - commit: d4eb8200e532413bcdf4ed5239dfdea11ea85175
    label: sound
    verify: GO111MODULE=off go test .
    check: GO111MODULE=off go test -run TestRDateValueDateStr .
