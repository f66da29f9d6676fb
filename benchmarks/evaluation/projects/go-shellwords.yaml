repository: mattn/go-shellwords
language: go
well_known: false
part: tuning
tests: ["*_test.go"]
verify: go test ./...
cases:
  - commit: 0171808b337e0b1e2aa3c0f7a0cb7119febaa393
    label: partial
    without: {shellwords.go: [2]}
    check: go test -run TestSimple .
    fault: An argument of only spaces is still dropped when it is in single quotes, as in `a '   '`.
  - commit: 0cbbbd6664b7c671a78915948a91639b7ffc6c8f
    label: sound
    check: go test -run TestBackquoteInFlag .
  - commit: e741fdaabdc0d2aedcfbc3601dbafa4ae2f302c2
    label: sound
    check: go test -run TestHaveMore .
