repository: itchyny/timefmt-go
language: go
well_known: false
part: held-out
tests: ["*_test.go"]
verify: go test ./...
cases:
  - commit: 484b069185cc8eaa860587f91ec414e25d29c7d7
    label: partial
    without: {parse.go: [5, 6]}
    check: go test -run TestParse .
    fault: A negative year is still refused for %G, though %Y and %s accept a sign.
  - commit: 9dac9ba5af7e329d872f4dde0326281bd72d2642
    label: partial
    without: {format.go: [3]}
    check: go test -run TestFormat .
    fault: '%P still gives "am" for 12:00 noon.'
  - commit: 783431c98bff869890c5961ce357a6a69917f284
    label: partial
    without: {format.go: [3]}
    check: go test -run TestFormat .
    fault: '%g of a negative year is written with a minus sign, where %y gives two digits.'
  - commit: a90ecd3486ec228e63b2ed64d0aa43e1363d03c7
    label: sound
    check: go test -run TestFormat .
    run: true
  - commit: b010f0268ef3c4ba759d419611942994f6b3e050
    label: sound
    check: go test -run TestParse .
  - commit: f0a38644b95e7b5b04d8298181e204da63392ae5
    label: sound
    check: go test -run TestParse .
