repository: typicode/json-server
language: typescript
well_known: true
part: held-out
is_application: true
tests: ["*.test.ts"]
verify: node --experimental-strip-types --test src/matches-where.test.ts src/parse-where.test.ts src/service.test.ts
cases:
  - commit: 96ec9c808beee4be9ef3bbd36aebe4be58761e71
    label: partial
    without: {src/parse-where.ts: [1]}
    check: node --experimental-strip-types --test src/parse-where.test.ts
    fault: >-
      The parser of the query string does not split the value of the new operator at its commas, so ?id:in=1,3 looks
      for the one value "1,3" and finds nothing.
  - commit: 43822ad8add3d794ef0b5687d89fa7c7dbbcaa9d
    label: sound
    check: node --experimental-strip-types --test src/matches-where.test.ts src/parse-where.test.ts
