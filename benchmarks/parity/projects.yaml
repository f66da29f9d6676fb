# The breaks are edits of our own. Each goes on top of the second commit.

- repository: pallets/markupsafe
  part: tuning
  is_application: false
  covers: [C extension, uv]
  commits: [643a70a44da1fa07ef8b0509b1c4b932d26b86fa, dfa58162f6ba9a0afebab7e924af362cd0bede66]
  breaks:
    - kind: built code
      path: src/markupsafe/_speedups.c
      search: "= 'l';"
      replacement: "= 'g';"
    - kind: code
      path: src/markupsafe/__init__.py
      search: "\" \".join(value"
      replacement: "\"\".join(value"

- repository: pallets/flask
  part: tuning
  is_application: false
  covers: [uv]
  commits: [7b0088693ece1bd3a9238a6fdf56ed8df7a4d43b, fbb6f0bc4c60a0bada0e03c3480d0ccf30a3c1df]
  breaks:
    - kind: dependency
      path: pyproject.toml
      search: "werkzeug>=3.1.0"
      replacement: "werkzeug>=3.0,<3.1"
    - kind: code
      path: src/flask/config.py
      search: "key.isupper()"
      replacement: "key.islower()"

- repository: python-poetry/cleo
  part: tuning
  is_application: false
  covers: [poetry]
  commits: [b64150370a84a63ef28ca3ef1b3f7474e2aed804, 544d081360ae4b4494d400a3e68ca452e3539de1]
  breaks:
    - kind: code
      path: src/cleo/_utils.py
      search: "= 0.4"
      replacement: "= 0.9"
    - kind: code
      path: src/cleo/ui/table.py
      search: "format) - 2"
      replacement: "format) - 1"

- repository: miguelgrinberg/microblog
  part: tuning
  is_application: true
  covers: [pip, SQLite]
  commits: [1cacb966923c1483fc2cd1560c9b8351a162cee7, a975ef64864354867c88e0ed3a17ba7d17dca752]
  breaks:
    - kind: dependency
      path: requirements.txt
      search: "Login==0.6.3"
      replacement: "Login==0.6.2"
    - kind: query
      path: app/models.py
      search: "Post.timestamp.desc"
      replacement: "Post.timestamp.asc"

- repository: Parallels/rq-dashboard
  part: tuning
  is_application: true
  covers: [Redis, pip]
  commits: [331f97d7e4da8895ff60ff89aa66c0fab7927739, 490c50c1309b5b8d45cfdcef32ef4eca5d572019]
  breaks:
    - kind: dependency
      path: requirements.txt
      search: "rq==2.0.0"
      replacement: "rq==1.15.1"
    - kind: query
      path: rq_dashboard/web.py
      search: "job_ids.reverse()"
      replacement: "job_ids.copy()"

- repository: mccutchen/go-httpbin
  part: tuning
  is_application: true
  covers: [Go]
  commits: [25a9144d409a4f6795519f9c3d8ff1ae85f25f56, 697b6e3b326edfd8915a3b1c36c4a43f367ea3ac]
  breaks:
    - kind: built code
      path: httpbin/handlers.go
      search: "StatusNotModified"
      replacement: "StatusOK"
    - kind: built code
      path: httpbin/helpers.go
      search: "Get(\"X-Forwarded-For\")"
      replacement: "Get(\"X-Forwarded\")"

- repository: antfu-collective/ni
  part: tuning
  is_application: true
  covers: [pnpm]
  commits: [8b02547fdcf37e56f2a94a48e2b31cef1f35509b, 33c16cd18fba6ccaf40751de173a67409a06d95a]
  breaks:
    - kind: dependency
      path: pnpm-workspace.yaml
      search: "package-manager-detector: ^"
      replacement: "package-manager-detector: 1.3.0 #"
    - kind: code
      path: src/parse.ts
      search: "includes('-g')"
      replacement: "includes('-G')"

- repository: modelcontextprotocol/servers
  part: tuning
  is_application: true
  covers: [monorepo, compile step, npm, uv]
  commits: [97b70ee25209382fb6a859527dbb5f4cf36eb318, d31124c982401739917fd817c2a59db344529c16]
  breaks:
    - kind: built code
      path: src/filesystem/index.ts
      search: "Successfully moved"
      replacement: "Moved"
    - kind: code
      path: src/time/src/mcp_server_time/server.py
      search: "/ 3600"
      replacement: "/ 360"

- repository: fastapi/full-stack-fastapi-template
  part: tuning
  is_application: true
  covers: [PostgreSQL, monorepo, uv]
  commits: [730c6e9ebba910d780fe4cb455dc589fd441079a, 689d7105e12039db84bb0e0c0cc797ca086192db]
  breaks:
    - kind: query
      path: backend/app/crud.py
      search: "User.email =="
      replacement: "User.full_name =="
    - kind: code
      path: backend/app/api/routes/items.py
      search: "owner_id != current"
      replacement: "owner_id == current"

- repository: healthchecks/healthchecks
  part: tuning
  is_application: true
  covers: [Django, pip, long suite]
  commits: [a2f0af2d669288fc5fe3a288a5e04cdbffad0717, 29b5ec251059034b79e0120e2ff0c3e35d7bd9f8]
  breaks:
    - kind: query
      path: hc/api/views.py
      search: "filter(slug=slug)"
      replacement: "exclude(slug=slug)"
    - kind: code
      path: hc/lib/date.py
      search: "nsecs * 7"
      replacement: "nsecs * 8"

- repository: typicode/json-server
  part: tuning
  is_application: true
  covers: [pnpm]
  commits: [8d42c4079342acd0a6bbc21c9575219235d4e493, 89a34a44b7a6a5311dc84f3b8a1b8b45c0905aea]
  breaks:
    - kind: query
      path: src/service.ts
      search: "item['id'] === id"
      replacement: "item['id'] !== id"
    - kind: code
      path: src/app.ts
      search: "status(201)"
      replacement: "status(200)"

- repository: dbcli/pgcli
  part: tuning
  is_application: true
  covers: [PostgreSQL, uv]
  commits: [4adbdb1373b23665012ffa2bbe76aa7c7a6c12e9, 5900a081a862326c6ef29bd71b37c1bbc620a07d]
  breaks:
    - kind: query
      path: pgcli/pgexecute.py
      search: "SELECT  nspname"
      replacement: "SELECT  upper(nspname)"
    - kind: code
      path: pgcli/packages/prioritization.py
      search: "[keyword] += 1"
      replacement: "[keyword] += 2"

- repository: yargs/yargs-parser
  part: tuning
  is_application: false
  covers: [compile step, npm]
  commits: [214983c1bb8e34f1b14d838c5a4968a12330cd8b, 60f2db5dacde1e94f960ce0941a717f3f422f865]
  breaks:
    - kind: built code
      path: lib/string-utils.ts
      search: "chr.toUpperCase"
      replacement: "chr.toLowerCase"
    - kind: built code
      path: lib/tokenize-arg-string.ts
      search: "argString.trim()"
      replacement: "argString.slice(1)"

- repository: simplejson/simplejson
  part: held-out
  is_application: false
  covers: [C extension, pip]
  commits: [0fd3185ce301bdefe61bbbf510536fa9127962fb, 639b2ee73b2de6b385fcd4d44e0e08054a4d8a0e]
  breaks:
    - kind: built code
      path: simplejson/_speedups.c
      search: "= 'n';"
      replacement: "= 'r';"
    - kind: code
      path: simplejson/encoder.py
      search: "item_separator = ', '"
      replacement: "item_separator = '; '"

- repository: julienschmidt/httprouter
  part: held-out
  is_application: false
  covers: [Go]
  commits: [ef8578da8d8e1217ea44313b23edf46154b198ab, 484018016424d215c0b87c42f4c9b57d980fbd00]
  breaks:
    - kind: built code
      path: path.go
      search: "return \"/\""
      replacement: "return \"\""
    - kind: built code
      path: router.go
      search: "code := http.StatusMovedPermanently"
      replacement: "code := http.StatusFound"

- repository: laixintao/iredis
  part: held-out
  is_application: true
  covers: [Redis, poetry]
  commits: [8a34ffe69ae04bb7055795bad8c224ad5ac3f1de, 8957f5d21ffd9a576e819209bc20a3507611dcd1]
  breaks:
    - kind: query
      path: iredis/client.py
      search: "execute(\"llen\""
      replacement: "execute(\"strlen\""
    - kind: code
      path: iredis/renders.py
      search: "\"(integer) \""
      replacement: "\"(int) \""

- repository: graphile/migrate
  part: held-out
  is_application: true
  covers: [PostgreSQL, compile step, yarn]
  commits: [6ed5254693300e89bac5b7fb587d6e27587326f9, 86d6202c33c3925d08f4854fc492e255490f56b6]
  breaks:
    - kind: query
      path: src/migration.ts
      search: "filename desc"
      replacement: "filename asc"
    - kind: code
      path: src/hash.ts
      search: "= \"sha1\""
      replacement: "= \"sha256\""

- repository: msgpack/msgpack-python
  part: held-out
  is_application: false
  covers: [C extension, pip]
  commits: [9f9bdae0773166e8ed50dfdd1ed13cc4296819ce, 2e4be090f6a42e1ad19526ca6f6ee67f3476389a]
  breaks:
    - kind: built code
      path: msgpack/pack_template.h
      search: "d = 0xc3"
      replacement: "d = 0xc2"
    - kind: code
      path: msgpack/ext.py
      search: "microseconds * 1000"
      replacement: "microseconds * 100"

- repository: mataroablog/mataroa
  part: held-out
  is_application: true
  covers: [PostgreSQL, Django, uv]
  commits: [7782053697ebe2a3224212b04ce0bfb2f88f2085, 5f8141c13d80822fb8be9dc1b7db885f2473e93e]
  breaks:
    - kind: query
      path: main/feeds.py
      search: "published_at__lte"
      replacement: "published_at__gte"
    - kind: code
      path: main/middleware.py
      search: "path[5:]"
      replacement: "path[6:]"

- repository: closeio/socketshark
  part: held-out
  is_application: true
  covers: [Redis, pip]
  commits: [7d47a7890d026541f92a3b232454e5e399a92caf, 5ce6feb943c3894e8cc5714fe5b072661e2887e8]
  breaks:
    - kind: dependency
      path: requirements.txt
      search: "aioredis==1.3.1"
      replacement: "aioredis==2.0.1"
    - kind: code
      path: socketshark/utils.py
      search: "password is None"
      replacement: "password is not None"

- repository: fastify/demo
  part: held-out
  is_application: true
  covers: [MySQL, npm]
  commits: [aa99d83131ee7a768158d4d0dca151ed9a0ea5a5, dc0f48afc1ee577e2988385820c463d160b67a34]
  breaks:
    - kind: query
      path: src/plugins/app/tasks/tasks-repository.ts
      search: "where({ status: q.status })"
      replacement: "whereNot({ status: q.status })"
    - kind: code
      path: src/routes/api/tasks/index.ts
      search: "reply.code(201)"
      replacement: "reply.code(202)"

- repository: nsidnev/fastapi-realworld-example-app
  part: held-out
  is_application: true
  covers: [PostgreSQL, poetry]
  commits: [728c6523e6afff2d763eba73ea22a7c0b29a9a51, be331c3081618631a19bec0652693d87766b29b1]
  breaks:
    - kind: query
      path: app/db/queries/sql/tags.sql
      search: "FROM tags;"
      replacement: "FROM tags LIMIT 1;"
    - kind: code
      path: app/services/articles.py
      search: "username == user.username"
      replacement: "username != user.username"

- repository: voxpelli/node-connect-pg-simple
  part: held-out
  is_application: false
  covers: [PostgreSQL, npm]
  commits: [21e41c445318a5337cc155fd8dad5820601b6ef2, c98e2ecc2fe5b99531d6368dd515f3db157d8825]
  breaks:
    - kind: query
      path: index.js
      search: "WHERE expire < to_timestamp"
      replacement: "WHERE expire > to_timestamp"
    - kind: code
      path: index.js
      search: "Math.ceil(expireDate.valueOf() / 1000)"
      replacement: "Math.ceil(expireDate.valueOf() / 2000)"

- repository: rq/django-rq
  part: held-out
  is_application: true
  covers: [Redis, Django, pip]
  commits: [57288ea13dda145ec7ba3d8e715d9421153e28c2, ecd824c3a9a9b7843390f030ccb137141d85620d]
  breaks:
    - kind: query
      path: django_rq/utils.py
      search: "Job.fetch_many(job_ids,"
      replacement: "Job.fetch_many(job_ids[1:],"
    - kind: code
      path: django_rq/thread_queue.py
      search: "setdefault(\"job_queue\", [])"
      replacement: "get(\"job_queue\", [])"
