-- Photos on their way to a worker, and what came of them. Follows streams.lua.

local MAX_JOBS = 512
local MAX_BYTES = 128 * 1024 * 1024
local MAX_RESULTS = 5000
local MAX_RECORDS = 100

local JOBS = prefix .. 'jobs'
local BYTES = prefix .. 'jobs:bytes'
local RESULTS = prefix .. 'results'
local WORKERS = prefix .. 'workers'
local LAST_MODEL = prefix .. 'last-model'
local GIVEN_UP = prefix .. 'given-up'

local function job_key(job) return prefix .. 'job:' .. job end
local function photo_key(job) return prefix .. 'photo:' .. job end
local function result_key(file) return prefix .. 'result:' .. file end

-- Each is its name, a space and its model's id.
function calls.workers()
  return call('ZRANGE', WORKERS, now, '+inf', 'BYSCORE')
end

function calls.announce(worker, model, lease)
  call('ZREMRANGEBYSCORE', WORKERS, 0, now)
  call('ZADD', WORKERS, now + lease, worker .. ' ' .. model)
  call('SET', LAST_MODEL, model)
end

-- Returns whether a worker is alive, and the state or the result of each pair of job and file.
function calls.look_up(...)
  local workers = calls.workers()
  local models = { #workers == 0 and (call('GET', LAST_MODEL) or '') or nil }
  for _, worker in ipairs(workers) do
    models[#models + 1] = string.match(worker, ' (.*)')
  end
  local asked, states = { ... }, {}
  for i = 1, #asked, 2 do
    local state = call('HGET', job_key(asked[i]), 'state') or 'absent'
    for _, model in ipairs(models) do
      state = call('HGET', result_key(asked[i + 1]), model) or state
    end
    states[#states + 1] = state
  end
  return { #workers, states }
end

function calls.has_room(size)
  return call('SCARD', JOBS .. ':names') < MAX_JOBS and (call('GET', BYTES) or 0) + size <= MAX_BYTES
end

-- Takes a photo piece by piece, and queues the job with the last. Returns false, and drops the
-- earlier pieces, if there is no room; false also if they are gone.
function calls.submit(job, file, size, offset, piece)
  if call('EXISTS', job_key(job)) == 1 then
    return true
  end
  if not calls.has_room(size) or call('STRLEN', photo_key(job)) < tonumber(offset) then
    call('DEL', photo_key(job))
    return false
  end
  if offset == '0' and #piece == tonumber(size) then
    call('SET', photo_key(job), piece)
  elseif call('SETRANGE', photo_key(job), offset, piece) < tonumber(size) then
    call('PEXPIRE', photo_key(job), MINUTE)
    return true
  end
  call('PERSIST', photo_key(job))
  call('HSET', job_key(job), 'state', 'queued', 'file', file, 'size', size, 'attempts', 1)
  call('INCRBY', BYTES, size)
  add(JOBS, job)
  return true
end

-- The worker fetches the photo itself. Copies made in Lua would linger until a collection.
function open(_, _, job)
  return { photo_key(job) }
end

function held.count_attempt(_, _, job)
  return call('HINCRBY', job_key(job), 'attempts', 1)
end

local function close(stream, id, job, state)
  finish(stream, id, job)
  call('DECRBY', BYTES, call('HGET', job_key(job), 'size'))
  call('DEL', job_key(job), photo_key(job))
  call('PUBLISH', RESULTS, job .. ' ' .. state)
end

function calls.forget(...)
  for _, file in ipairs({ ... }) do
    call('DEL', result_key(file))
    call('ZREM', RESULTS, file)
  end
end

function held.answer(stream, id, job, model, result)
  local file = call('HGET', job_key(job), 'file')
  close(stream, id, job, result)
  call('HSET', result_key(file), model, result)
  call('PEXPIRE', result_key(file), DAY)
  call('ZREMRANGEBYSCORE', RESULTS, 0, now - DAY)
  call('ZADD', RESULTS, now, file)
  call('PEXPIRE', RESULTS, DAY)
  calls.forget(unpack(call('ZRANGE', RESULTS, 0, -MAX_RESULTS - 1)))
end

function held.give_up(stream, id, job, record)
  close(stream, id, job, 'given-up')
  call('HSET', job_key(job), 'state', 'given-up')
  call('PEXPIRE', job_key(job), DAY)
  call('LPUSH', GIVEN_UP, record)
  call('LTRIM', GIVEN_UP, 0, MAX_RECORDS - 1)
end

function calls.given_up()
  return call('LRANGE', GIVEN_UP, 0, -1)
end

function calls.backlog()
  local oldest = call('XRANGE', JOBS, '-', '+', 'COUNT', 1)[1]
  return { call('XLEN', JOBS), oldest and now - string.match(oldest[1], '%d+') or 0 }
end

