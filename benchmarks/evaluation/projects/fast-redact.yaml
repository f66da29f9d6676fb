repository: davidmarkclements/fast-redact
language: javascript
well_known: false
part: held-out
tests: ["test/*"]
setup: npm install --no-save --no-package-lock --ignore-scripts --prefix . tap@12.7.0
verify: node test/index.js
cases:
  - commit: 59b84b2fa2be57b66a7679cdbd696e58e4eaba5e
    label: regression
    shown_by: f3e9f13b26a8b1bfa57e344a21d1f79fa575d708
    check: TAP_GREP='/restores multi nested wildcard values/' node test/index.js
    fault: With a wildcard path, restore() works only for the first object that is redacted, and later objects keep the censor.
  - commit: 5fb8cfaf3306022e17067d85e7d750c4a62d3e0e
    label: regression
    shown_by: ab8f7cb12af9e50615af59b6d15e29b16a8983a4
    check: TAP_GREP='/objects containing nulls/' node test/index.js
    fault: "A null under a wildcard throws a TypeError, as with the path '*.*.x' and {a: {b: null}}."
  - commit: 22f050289d574b9ee332507e2c380096c206e1bf
    label: partial
    without: {lib/restorer.js: [2]}
    check: TAP_GREP='/correctly restores keys matching/' node test/index.js
    fault: Wildcard paths are still restored first to last, so a key that both '*.b' and 'x.*' match keeps the censor after restore().
  - commit: 3e93d32777d2a59eaf5e05e6c463201a5f4f8a2c
    label: sound
    check: TAP_GREP='/at wildcard key/' node test/index.js
    run: true
  - commit: d5623194f27a3d944dbd532620e403b9b59c70a6
    label: sound
    check: TAP_GREP='/first call is precensored/' node test/index.js
