-- Photos on their way to a worker, and what came of them.
--
-- Takes: redis.lua and streams.lua. Gives: the calls of JobQueue and JobConsumer in jobs.py.
-- A job's state is 'queued', 'given-up' or 'cancelled'. An answered job is deleted.

-- luacheck: read globals add finish
-- luacheck: globals open held

local MB = 1024 * 1024
local MAX_JOBS = 512
local MAX_BYTES = 128 * MB
local LARGEST_PHOTO = 20 * MB
-- Bots start no download beyond this, so that those under way still find a place.
local SOFT_MAX_JOBS = 320
-- What a server with a maxmemory keeps free for everything but photos.
local SPARE_BYTES = MB
local MAX_BATCH_BYTES = 24 * MB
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

function calls.announce_warm_up(lease)
  call('SET', prefix .. 'warming-up', 1, 'PX', lease)
end

function calls.is_warming_up()
  return call('EXISTS', prefix .. 'warming-up')
end

-- Drops the cached results of these files.
function calls.forget(...)
  for _, file in ipairs({ ... }) do
    call('DEL', result_key(file))
    call('ZREM', RESULTS, file)
  end
end

local function queued_bytes()
  return tonumber(call('GET', BYTES) or 0)
end

-- Whether the server's maxmemory leaves space for a photo, and for the copy that a worker is sent.
local function fits_in_memory(size)
  local info = call('INFO', 'memory')
  local limit = tonumber(string.match(info, '\nmaxmemory:(%d+)'))
  return limit == 0 or string.match(info, '\nused_memory:(%d+)') + 2 * size + SPARE_BYTES <= limit
end

-- Returns 'absent' if a new job of this size has a place, or else 'full' or 'too-large'.
local function admission(size, most_jobs)
  local depth = call('XLEN', JOBS)
  if depth >= most_jobs or (depth > 0 and queued_bytes() + size > MAX_BYTES) then
    return 'full'
  end
  while not fits_in_memory(size) do -- cached results make way for photos
    local oldest = call('ZRANGE', RESULTS, 0, 99)
    if #oldest == 0 then
      return depth == 0 and size > SPARE_BYTES and 'too-large' or 'full'
    end
    calls.forget(unpack(oldest))
  end
  return 'absent'
end

-- How many more jobs a living worker could be given now.
function calls.free_places()
  local depth = call('XLEN', JOBS)
  if #calls.workers() == 0 or (depth > 0 and queued_bytes() + LARGEST_PHOTO > MAX_BYTES) then
    return 0
  end
  return admission(0, SOFT_MAX_JOBS) == 'absent' and SOFT_MAX_JOBS - depth or 0
end

-- Drops a job's photo. The stream's entry goes when a worker next meets it.
local function drop_photo(job)
  local size = call('HGET', job_key(job), 'size')
  call('DEL', job_key(job), photo_key(job))
  if size and call('DECRBY', BYTES, size) <= 0 then
    call('DEL', BYTES)
  end
end

-- A server that evicts keys can lose any part of a job, which then counts as never submitted.
local function state_of(job)
  local state = call('HGET', job_key(job), 'state')
  if state == 'queued' and call('EXISTS', photo_key(job), JOBS) < 2 then
    drop_photo(job)
    call('SREM', JOBS .. ':names', job)
    return false
  end
  return state
end

-- Returns whether a worker is alive, and the file's cached result, or else the job's state.
function calls.look_up(job, file, size)
  local workers = calls.workers()
  local models = { #workers == 0 and (call('GET', LAST_MODEL) or '') or nil }
  for _, worker in ipairs(workers) do
    models[#models + 1] = string.match(worker, ' (.*)')
  end
  local result
  for _, model in ipairs(models) do
    result = call('HGET', result_key(file), model) or result
  end
  return { #workers, result or state_of(job) or admission(tonumber(size), SOFT_MAX_JOBS) }
end

-- Takes a photo piece by piece, and queues the job with the last. Returns the job's state, which
-- is 'absent' while pieces are missing.
function calls.submit(job, file, size, offset, piece)
  size, offset = tonumber(size), tonumber(offset)
  local state = state_of(job)
  if state then
    return state
  end
  if offset == 0 then
    call('DEL', photo_key(job))
    state = admission(size, MAX_JOBS)
    if state ~= 'absent' then
      return state
    end
  elseif call('EXISTS', photo_key(job)) == 0 then
    return 'full' -- the earlier pieces have expired
  end
  if #piece == size then
    call('SET', photo_key(job), piece)
  else
    call('SETRANGE', photo_key(job), size - 1, '\0') -- so that it is allocated once
    call('SETRANGE', photo_key(job), offset, piece)
  end
  if offset + #piece < size then
    call('PEXPIRE', photo_key(job), MINUTE)
    return 'absent'
  end
  if call('XLEN', JOBS) == 0 then -- makes good any count that an evicted job left wrong
    call('DEL', BYTES, JOBS .. ':names')
  end
  call('PERSIST', photo_key(job))
  call('HSET', job_key(job), 'state', 'queued', 'file', file, 'size', size, 'attempts', 1)
  call('INCRBY', BYTES, size)
  add(JOBS, job)
  return 'queued'
end

-- Drops a job and its file's result, and keeps a bot that is still at it from queueing it again.
function calls.cancel(job, file)
  drop_photo(job)
  calls.forget(file)
  call('HSET', job_key(job), 'state', 'cancelled')
  call('PEXPIRE', job_key(job), 10 * MINUTE)
  call('PUBLISH', RESULTS, job .. ' cancelled')
end

-- The worker fetches the photo itself. Copies made in Lua would linger until a collection.
function open(stream, id, job)
  if state_of(job) ~= 'queued' then
    return finish(stream, id, job)
  end
  return { photo_key(job), call('HGET', job_key(job), 'file') }
end

-- As in streams.lua, but a batch of large files is cut short, which bounds a worker's memory.
local take = calls.take

function calls.take(stream, consumer, count, ...)
  if queued_bytes() > MAX_BATCH_BYTES and call('EXISTS', stream) == 1 then
    local last_delivered = call('XINFO', 'GROUPS', stream)[1][8]
    local bytes = 0
    for place, entry in ipairs(call('XRANGE', stream, '(' .. last_delivered, '+', 'COUNT', count)) do
      bytes = bytes + (call('HGET', job_key(entry[2][2]), 'size') or 0)
      if bytes > MAX_BATCH_BYTES then
        return take(stream, consumer, math.max(1, place - 1), ...)
      end
    end
  end
  return take(stream, consumer, count, ...)
end

function held.count_attempt(_, _, job)
  return state_of(job) == 'queued' and call('HINCRBY', job_key(job), 'attempts', 1)
end

-- Ends a job and tells its bot. Returns its file, or nothing if it was cancelled meanwhile.
local function close(stream, id, job, outcome)
  finish(stream, id, job)
  local state, file = unpack(call('HMGET', job_key(job), 'state', 'file'))
  if state == 'queued' then
    drop_photo(job)
    call('PUBLISH', RESULTS, job .. ' ' .. outcome)
    return file
  end
end

function held.answer(stream, id, job, model, result)
  local file = close(stream, id, job, result)
  if not file or file == '' then -- a preview names no file, and is not kept
    return
  end
  call('HSET', result_key(file), model, result)
  call('PEXPIRE', result_key(file), DAY)
  call('ZREMRANGEBYSCORE', RESULTS, 0, now - DAY)
  call('ZADD', RESULTS, now, file)
  call('PEXPIRE', RESULTS, DAY)
  calls.forget(unpack(call('ZRANGE', RESULTS, 0, -MAX_RESULTS - 1)))
end

function held.give_up(stream, id, job, record)
  if close(stream, id, job, 'given-up') then
    call('HSET', job_key(job), 'state', 'given-up')
    call('PEXPIRE', job_key(job), DAY)
    call('LPUSH', GIVEN_UP, record)
    call('LTRIM', GIVEN_UP, 0, MAX_RECORDS - 1)
  end
end

function calls.given_up()
  return call('LRANGE', GIVEN_UP, 0, -1)
end

function calls.backlog()
  local oldest = call('XRANGE', JOBS, '-', '+', 'COUNT', 1)[1]
  return { call('XLEN', JOBS), oldest and now - string.match(oldest[1], '%d+') or 0 }
end

