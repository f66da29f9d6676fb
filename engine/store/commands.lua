-- Every write to the store. A call is atomic, costs one round trip and one fsync, and is safe to repeat
-- when its reply was lost. The caller defines FORMAT and SHARED_QUEUE.
--
--   engine:format            the version of this layout
--   engine:runs              run id -> time of submission
--   engine:run:ID            its summary, queue, waiting job and lease
--   engine:run:ID:log        a stream; entry N-0 is event N
--   engine:run:ID:blobs      the blobs that it uses
--   engine:blob:NAME         a payload
--   engine:blobs             blob -> how many runs use it
--   engine:queue:Q:live      live run -> when its lease ends, in ms; 0 while it waits for a worker
--   engine:queue:Q:drained   when a private queue last lost its only live run
--   engine:queue:Q:swept     set while no search for lost jobs is due
--
-- Redis checks its memory limit at a script's first write only, so a command that adds data begins with
-- a write that adds data.

local call = redis.call
local taken = 0

local function take()
  taken = taken + 1
  return ARGV[taken]
end

local function now()
  local time = call('TIME')
  return time[1] * 1000 + math.floor(time[2] / 1000)
end

local function run_key(run) return 'engine:run:' .. run end
local function live_key(queue) return 'engine:queue:' .. queue .. ':live' end
local function field(run, name) return call('HGET', run_key(run), name) end

-- Jobs, in RQ's own layout. RQ cannot make an enqueue depend on a lease, so we write them here.

local function describe(job, run, state)
  call('HSET', 'rq:job:' .. job, 'description', run .. ' ' .. state)
end

local function drop_waiting_job(run, queue)
  local job = field(run, 'job')
  if job then
    call('HDEL', run_key(run), 'job')
    call('LREM', 'rq:queue:' .. queue, 1, job)
    call('DEL', 'rq:job:' .. job)
  end
end

local function enqueue(run, queue, stamp, push)
  local job = run .. '-' .. call('HINCRBY', run_key(run), 'jobs', 1)
  drop_waiting_job(run, queue)
  call('HSET', run_key(run), 'queue', queue, 'job', job)
  call('HSET', 'rq:job:' .. job, 'data', '["workers.job.advance_run",null,["' .. run .. '"],{}]',
    'origin', queue, 'status', 'queued', 'created_at', stamp, 'enqueued_at', stamp,
    'timeout', '-1', 'result_ttl', '0', 'failure_ttl', '3600')
  describe(job, run, field(run, 'state'))
  call('SADD', 'rq:queues', 'rq:queue:' .. queue)
  call('ZADD', live_key(queue), 0, run)
  call(push, 'rq:queue:' .. queue, job)
end

local function end_lease(run)
  call('HDEL', run_key(run), 'lease', 'lease_job')
end

local function leave_queue(run, queue)
  end_lease(run)
  drop_waiting_job(run, queue)
  local left = call('ZREM', live_key(queue), run) == 1
  if left and queue ~= SHARED_QUEUE and call('EXISTS', live_key(queue)) == 0 then
    call('SET', 'engine:queue:' .. queue .. ':drained', now(), 'EX', 3600)
    call('SREM', 'rq:queues', 'rq:queue:' .. queue)
    call('DEL', 'rq:queue:' .. queue, 'rq:queue:' .. queue .. ':intermediate', 'rq:wip:' .. queue)
  end
end

-- Take the run from whoever holds it, tell that worker, and queue the run on `queue` unless that is ''.
local function seize(run, queue, stamp, channel)
  local old, lease = field(run, 'queue'), field(run, 'lease')
  call('HSET', run_key(run), 'deaths', 0)
  if old then leave_queue(run, old) end
  if lease then call('PUBLISH', channel .. old, lease) end
  if queue ~= '' then enqueue(run, queue, stamp, 'RPUSH') end
end

-- A batch is what one commit adds: the run's new summary, events and blobs.

local function take_batch()
  local batch = {after = tonumber(take()), live = take() == '1', events = {}, blobs = {}}
  batch.status, batch.state, batch.tokens = take(), take(), take()
  for index = 1, tonumber(take()) do batch.events[index] = {take(), take()} end
  for index = 1, tonumber(take()) do batch.blobs[index] = {take(), take()} end
  return batch
end

-- 'next' if the batch follows the log's last event, 'stored' if it is there already, or else 'stale'.
local function place(run, batch)
  local log = run_key(run) .. ':log'
  if call('XLEN', log) == batch.after then return 'next' end
  local id = (batch.after + 1) .. '-0'
  local entry, first = call('XRANGE', log, id, id)[1], batch.events[1]
  return entry and entry[2][2] == first[1] and entry[2][4] == first[2] and 'stored' or 'stale'
end

local function write(run, batch)
  local key = run_key(run)
  for index, event in ipairs(batch.events) do
    call('XADD', key .. ':log', (batch.after + index) .. '-0', 'at', event[1], 'event', event[2])
  end
  call('HSET', key, 'status', batch.status, 'state', batch.state, 'tokens', batch.tokens,
    'updated_at', batch.events[#batch.events][1])
  for _, blob in ipairs(batch.blobs) do
    if call('SADD', key .. ':blobs', blob[1]) == 1 then
      call('HINCRBY', 'engine:blobs', blob[1], 1)
      call('SET', 'engine:blob:' .. blob[1], blob[2], 'NX')
    end
  end
end

local commands = {}

function commands.open() return 'ok' end

-- Refused like any write when Redis is full or read-only, and yet changes nothing.
function commands.try_write()
  call('SET', 'engine:never', '', 'XX')
  return 'ok'
end

function commands.create()
  local run, kind, goal, queue, stamp, batch = take(), take(), take(), take(), take(), take_batch()
  local found = place(run, batch)
  if found ~= 'next' then return found end
  local at = batch.events[1][1]
  write(run, batch)
  call('HSET', run_key(run), 'kind', kind, 'goal', goal, 'submitted_at', at)
  call('ZADD', 'engine:runs', at, run)
  call('SET', 'engine:format', FORMAT)
  if queue ~= '' then enqueue(run, queue, stamp, 'RPUSH') end
  return 'stored'
end

-- A worker's commit, fenced by its lease and the length of the log. Returns how many jobs wait, or -1.
function commands.append()
  local run, lease, batch = take(), take(), take_batch()
  local found = place(run, batch)
  if found == 'stored' then return 0 end
  local held = call('HMGET', run_key(run), 'lease', 'queue', 'lease_job', 'state', 'deaths')
  local queue, job = held[2], held[3]
  if found == 'stale' or held[1] ~= lease then return -1 end
  write(run, batch)
  if held[5] then call('HDEL', run_key(run), 'deaths') end
  if not queue then return 0 end
  if not batch.live then
    leave_queue(run, queue)
  elseif held[4] ~= batch.state and call('EXISTS', 'rq:job:' .. job) == 1 then
    describe(job, run, batch.state)
  end
  return call('LLEN', 'rq:queue:' .. queue)
end

-- The user's commit, which needs no lease.
function commands.steer()
  local run, queue, stamp, channel, batch = take(), take(), take(), take(), take_batch()
  local found = place(run, batch)
  if found ~= 'next' then return found end
  write(run, batch)
  if queue == '' then queue = field(run, 'queue') or '' end
  seize(run, batch.live and queue or '', stamp, channel)
  return 'stored'
end

function commands.adopt()
  local run, queue, stamp, channel = take(), take(), take(), take()
  local status = field(run, 'status')
  local live = status == 'queued' or status == 'running'
  if live and field(run, 'queue') ~= queue then seize(run, queue, stamp, channel) end
  return 'ok'
end

-- Returns the log's length and how many workers have died since its last commit, or nothing.
function commands.acquire()
  local run, lease, ms, wanted, job = take(), take(), tonumber(take()), take(), take()
  local key = run_key(run)
  local held = call('HMGET', key, 'status', 'queue', 'lease', 'lease_job', 'job')
  local status, queue = held[1], held[2]
  if status ~= 'queued' and status ~= 'running' or wanted ~= '' and wanted ~= queue then return {} end
  if held[3] ~= lease then
    if held[3] and queue and tonumber(call('ZSCORE', live_key(queue), run) or 0) > now() then return {} end
    call('HSET', key, 'lease', lease, 'lease_job', job)
    if held[3] then
      call('HINCRBY', key, 'deaths', 1)
      if held[4] ~= job then call('DEL', 'rq:job:' .. held[4]) end
    end
    if held[5] == job then call('HDEL', key, 'job') elseif queue then drop_waiting_job(run, queue) end
  end
  if queue then call('ZADD', live_key(queue), now() + ms, run) end
  return {call('XLEN', key .. ':log'), tonumber(field(run, 'deaths') or 0)}
end

-- A lease that ran out is still good until another worker takes it, so a slow worker keeps its reply.
function commands.renew()
  local run, lease, ms = take(), take(), tonumber(take())
  if field(run, 'lease') ~= lease then return 0 end
  local queue = field(run, 'queue')
  if queue then call('ZADD', live_key(queue), now() + ms, run) end
  return 1
end

function commands.release()
  local run, lease, stamp = take(), take(), take()
  if field(run, 'lease') ~= lease then return 0 end
  local queue = field(run, 'queue')
  if queue then enqueue(run, queue, stamp, 'RPUSH') end
  end_lease(run)
  return 1
end

-- Queue again each live run that has neither a lease nor a job. It has waited already, so it goes first.
-- `dead` names a worker that is known to be gone, whose lease need not be waited out.
-- Returns how many runs are live, and for how many ms there has been none; -1 if there never was one.
function commands.reconcile()
  local queue, stamp, dead = take(), take(), take()
  local live, time = live_key(queue), now()
  local count = call('ZCARD', live)
  if count == 0 then
    local drained = call('GET', 'engine:queue:' .. queue .. ':drained')
    return {0, drained and math.max(time - drained, 0) or -1}
  end
  for _, run in ipairs(call('ZRANGEBYSCORE', live, 1, time)) do enqueue(run, queue, stamp, 'LPUSH') end
  if dead ~= '' then
    for _, run in ipairs(call('ZRANGEBYSCORE', live, 1, '+inf')) do
      if string.sub(field(run, 'lease') or '', 1, #dead) == dead then enqueue(run, queue, stamp, 'LPUSH') end
    end
  end
  -- This search reads the whole queue, so one worker does it for all, and less often the longer that is.
  local waiting = call('ZCOUNT', live, 0, 0)
  if waiting > 0 and call('SET', 'engine:queue:' .. queue .. ':swept', '', 'NX', 'PX', 1000 + waiting) then
    local listed = {}
    for _, job in ipairs(call('LRANGE', 'rq:queue:' .. queue, 0, -1)) do listed[job] = true end
    for _, run in ipairs(call('ZRANGEBYSCORE', live, 0, 0)) do
      local job = field(run, 'job')
      if not (job and listed[job] and call('EXISTS', 'rq:job:' .. job) == 1) then
        enqueue(run, queue, stamp, 'LPUSH')
      end
    end
  end
  return {count, 0}
end

-- Put back those of a run's blobs that Redis has lost.
function commands.restore()
  local run = take()
  while taken < #ARGV do
    local name, payload = take(), take()
    if call('SISMEMBER', run_key(run) .. ':blobs', name) == 1 then
      call('SET', 'engine:blob:' .. name, payload, 'NX')
    end
  end
  return 'ok'
end

-- Returns 1 if the run was removed, 0 if it is not there, and -1 if it is on a queue.
function commands.remove()
  local run, even_if_live = take(), take()
  local key, queue = run_key(run), field(run, 'queue')
  if queue and even_if_live then leave_queue(run, queue) end
  if queue and call('ZSCORE', live_key(queue), run) then return -1 end
  local blobs = call('SMEMBERS', key .. ':blobs')
  call('DEL', key, key .. ':log', key .. ':blobs')
  for _, name in ipairs(blobs) do
    if call('HINCRBY', 'engine:blobs', name, -1) <= 0 then
      call('HDEL', 'engine:blobs', name)
      call('DEL', 'engine:blob:' .. name)
    end
  end
  return call('ZREM', 'engine:runs', run)
end

local format = tonumber(call('GET', 'engine:format') or FORMAT)
if format > FORMAT then return redis.error_reply('NEWER ' .. format) end
return commands[take()]()
