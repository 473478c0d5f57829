-- A stream of names, read by one consumer group. A name is there once at most: waiting, held by a
-- consumer, or parked. Finished entries are deleted, so the stream holds unfinished work alone.
--
-- Takes: redis.lua, and from the file that follows `open` and more functions in `held`.
-- Gives: the calls of Stream in streams.py, and to the file that follows add, finish, park, unpark
-- and held.

-- luacheck: ignore 211 221 (the file that follows uses and sets some of its locals)

local GROUP = 'dogbot'

-- Defined by the file that follows: the data to hand out with an entry, or nil if it has settled
-- the entry itself.
local open

local function append(stream, name)
  if call('EXISTS', stream) == 0 then
    call('XGROUP', 'CREATE', stream, GROUP, 0, 'MKSTREAM')
  end
  call('XADD', stream, '*', 'name', name)
end

local function add(stream, name)
  if call('SADD', stream .. ':names', name) == 1 then
    append(stream, name)
  end
end

local function holds(stream, consumer, id)
  return call('EXISTS', stream) == 1 and #call('XPENDING', stream, GROUP, id, id, 1, consumer) == 1
end

local function delete(stream, id)
  call('XACK', stream, GROUP, id)
  call('XDEL', stream, id)
end

local function finish(stream, id, name)
  delete(stream, id)
  call('SREM', stream .. ':names', name)
end

-- Sends a held entry to the back of the stream, at once or after a delay.
local function park(stream, id, name, delay)
  delete(stream, id)
  if delay > 0 then
    call('ZADD', stream .. ':parked', now + delay, name)
  else
    append(stream, name)
  end
end

local function unpark(stream, name)
  if call('ZREM', stream .. ':parked', name) == 1 then
    append(stream, name)
  end
end

local function reclaim(stream, consumer, lease, count)
  local entries = {}
  for _, pending in ipairs(call('XPENDING', stream, GROUP, 'IDLE', lease, '-', '+', count)) do
    entries[#entries + 1] = call('XCLAIM', stream, GROUP, consumer, 0, pending[1])[1]
  end
  return entries
end

-- Returns the entries, the newest id in the stream, and the time until a parked name is due.
function calls.take(stream, consumer, count, lease, reclaim_count, reclaim_until)
  if call('EXISTS', stream) == 0 then
    return { {}, '0', SECOND }
  end
  for _, name in ipairs(call('ZRANGE', stream .. ':parked', 0, now, 'BYSCORE', 'LIMIT', 0, 256)) do
    unpark(stream, name)
  end

  local found = now < tonumber(reclaim_until) and reclaim(stream, consumer, lease, reclaim_count) or {}
  local reclaimed = #found > 0
  if not reclaimed then
    local read = call('XREADGROUP', 'GROUP', GROUP, consumer, 'COUNT', count, 'STREAMS', stream, '>')
    found = read and read[1][2] or {}
  end

  local entries = {}
  for _, entry in ipairs(found) do
    local id, name = entry[1], entry[2][2]
    local data = open(stream, id, name, reclaimed)
    if data then
      entries[#entries + 1] = { id, name, reclaimed and 1 or 0, data }
    end
  end
  if #found > 0 then
    return { entries, '0', 0 }
  end
  local newest = call('XREVRANGE', stream, '+', '-', 'COUNT', 1)[1]
  local due = lowest_score(stream .. ':parked')
  return { entries, newest and newest[1] or '0', due and due - now or SECOND }
end

-- Renews the consumer's claims. Returns the time, and the ids that it no longer holds.
function calls.renew(stream, consumer, ...)
  local lost = {}
  for _, id in ipairs({ ... }) do
    if holds(stream, consumer, id) then
      call('XCLAIM', stream, GROUP, consumer, 0, id, 'JUSTID')
    else
      lost[#lost + 1] = id
    end
  end
  if call('EXISTS', stream) == 1 then
    for _, other in ipairs(call('XINFO', 'CONSUMERS', stream, GROUP)) do
      local name, pending, idle = other[2], other[4], other[6]
      if pending == 0 and idle > HOUR then
        call('XGROUP', 'DELCONSUMER', stream, GROUP, name)
      end
    end
  end
  return { now, lost }
end

-- Calls a function of the table `held` on an entry, unless another consumer has reclaimed it.
local held = {}

function held.requeue(stream, id, name)
  park(stream, id, name, 0)
end

function calls.as_holder(stream, consumer, id, name, action, ...)
  if holds(stream, consumer, id) then
    return held[action](stream, id, name, ...) or 1
  end
  return 0
end

