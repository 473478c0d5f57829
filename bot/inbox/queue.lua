-- Updates wait in queues, one for each chat. A stream holds the names of the queues that have work,
-- so one process at a time has a queue, and the queues are served in rotation.
--
-- Takes: redis.lua and streams.lua. Gives: the calls of Inbox and ClaimedUpdate in queue.py.
-- An item of a queue is one update or one album: a hash of its updates, of the calls to Telegram
-- that were made for it, and of its counts of failures and crashes.

-- luacheck: read globals add finish park unpark
-- luacheck: globals open held

local ALBUM_SIZE = 10
local ALBUM_PAUSE = SECOND
local COUNT_UP_TO = 64
local SEARCH_UP_TO = 1000
local ITEM_LIFE = 7 * DAY
local SEEN_LIFE = 25 * HOUR -- Telegram repeats an update for a day at most

local ARRIVALS = prefix .. 'arrivals'

local function queue_key(queue) return prefix .. 'lane:' .. queue end
local function item_key(item) return prefix .. 'item:' .. item end
local function person_key(person) return prefix .. 'person:' .. person end
local function delayed_key(queue) return prefix .. 'delayed:' .. queue end

-- Ids start anew after an idle week, so the same id with other content is another update.
-- Small hashes are stored compactly: about 12 bytes for an update.
local function is_new(update_id, checksum)
  local key = prefix .. 'seen:' .. math.floor(update_id / 128)
  if call('HGET', key, update_id % 128) == checksum then
    return false
  end
  call('HSET', key, update_id % 128, checksum)
  call('PEXPIRE', key, SEEN_LIFE)
  return true
end

-- Lists an item under the people whom it concerns, which is how /forget finds it.
function calls.index(item, people)
  if call('EXISTS', item_key(item)) == 1 then
    call('HSET', item_key(item), 'people', people)
    for person in string.gmatch(people, '%S+') do
      call('SADD', person_key(person), item)
      call('PEXPIRE', person_key(person), ITEM_LIFE)
    end
  end
end

local function delete_item(item)
  local people, album_key = unpack(call('HMGET', item_key(item), 'people', 'album'))
  for person in string.gmatch(people or '', '%S+') do
    call('SREM', person_key(person), item)
  end
  call('DEL', item_key(item), album_key or item_key(item))
  call('ZREM', ARRIVALS, item)
end

local function store(stream, queue, album, people, overtakes, update_id, checksum, update)
  local album_key = album ~= '' and prefix .. 'album:' .. queue .. ':' .. album
  local item = album_key and call('GET', album_key)
  if not item then
    item = update_id .. '-' .. checksum
    call('HSET', item_key(item), 'arrived', now)
    call('PEXPIRE', item_key(item), ITEM_LIFE)
    call('RPUSH', queue_key(queue), item)
    call('ZADD', ARRIVALS, now, item)
    calls.index(item, people)
    add(stream, queue)
  end
  local key = item_key(item)
  call('HSET', key, 'update:' .. update_id, update)
  local size = call('HINCRBY', key, 'size', 1)
  if overtakes == '1' then
    call('HSET', key, 'overtakes', 1)
    if call('ZREM', stream .. ':stalled', queue) == 1 then
      unpark(stream, queue)
    end
  end
  if album_key then
    call('SET', album_key, item, 'PXAT', call('PEXPIRETIME', key))
    call('HSET', key, 'album', album_key, 'grew', now)
    if size == ALBUM_SIZE and call('HEXISTS', key, 'gathering') == 1 then
      unpark(stream, queue)
    end
  end
end

-- Takes the fields of IncomingUpdate, for one update after another.
function calls.add(...)
  local values = { ... }
  for i = 1, #values, 8 do
    if is_new(values[i + 5], values[i + 6]) then
      store(prefix .. values[i], unpack(values, i + 1, i + 7))
    end
  end
end

function held.done(stream, id, queue)
  local item = call('LPOP', queue_key(queue))
  if item then
    delete_item(item)
  end
  if call('EXISTS', queue_key(queue)) == 1 then
    park(stream, id, queue, 0)
  else
    call('DEL', delayed_key(queue))
    finish(stream, id, queue)
  end
end

local function count_waiting(queue)
  local count = 0
  for _, item in ipairs(call('LRANGE', queue_key(queue), 0, COUNT_UP_TO)) do
    count = count + (call('HGET', item_key(item), 'size') or 0)
  end
  return count
end

function open(stream, id, queue, reclaimed)
  call('ZREM', stream .. ':stalled', queue)
  local item = call('LINDEX', queue_key(queue), 0)
  local key = item_key(item or '')
  local arrived, size, album_key, grew = unpack(call('HMGET', key, 'arrived', 'size', 'album', 'grew'))
  if not arrived then -- it has expired, or /forget has erased it
    return held.done(stream, id, queue)
  end
  if album_key then
    if tonumber(size) < ALBUM_SIZE and now < grew + ALBUM_PAUSE then
      call('HSET', key, 'gathering', 1)
      return park(stream, id, queue, grew + ALBUM_PAUSE - now)
    end
    call('DEL', album_key) -- a latecomer starts another item
    call('HDEL', key, 'album', 'gathering')
  end
  if reclaimed then
    call('HINCRBY', key, 'crashes', 1)
  end
  return { item, now - arrived, count_waiting(queue), call('HGETALL', key) }
end

-- Sets pairs of field and value in an item, unless it is gone.
function held.set_fields(_, _, _, item, ...)
  if call('EXISTS', item_key(item)) == 1 then
    call('HSET', item_key(item), ...)
  end
end

function held.retry_later(stream, id, queue, delay, item, failures)
  held.set_fields(stream, id, queue, item, 'failures', failures)
  park(stream, id, queue, tonumber(delay))
end

-- Parks a queue until `wake`, or for `delay` at most. But an item that may overtake goes first.
function held.wait_for_worker(stream, id, queue, delay, item, failures)
  for _, behind in ipairs(call('LRANGE', queue_key(queue), 1, SEARCH_UP_TO)) do
    if call('HEXISTS', item_key(behind), 'overtakes') == 1 then
      call('LREM', queue_key(queue), 1, behind)
      call('LPUSH', queue_key(queue), behind)
      return held.retry_later(stream, id, queue, 0, item, failures)
    end
  end
  held.retry_later(stream, id, queue, delay, item, failures)
  call('ZADD', stream .. ':stalled', call('ZSCORE', ARRIVALS, item) or now, queue)
end

-- Resumes the `count` queues that have waited longest for a worker.
function calls.wake(stream, count)
  stream = prefix .. stream
  for _, queue in ipairs(call('ZRANGE', stream .. ':stalled', 0, count - 1)) do
    call('ZREM', stream .. ':stalled', queue)
    unpark(stream, queue)
  end
end

-- Returns 2 if this is the item whose sender is told of a delay. A queue has one until it is empty.
function held.claim_delay_notice(_, _, queue, item)
  call('SET', delayed_key(queue), item, 'NX', 'PX', ITEM_LIFE)
  return call('GET', delayed_key(queue)) == item and 2 or 1
end

-- Moves the first item to another queue, where it holds up nothing that is behind it here.
function held.move(stream, id, queue, other)
  call('LMOVE', queue_key(queue), queue_key(other), 'LEFT', 'RIGHT')
  add(stream, other)
  park(stream, id, queue, 0)
end

local function update_id_of(item) return tonumber(string.match(item, '%d+')) end

-- Erases the items that concern a person and came before `last`. Returns each with its fields.
-- Their queues pass over them later.
function calls.erase_before(last, person)
  local deadline, erased = tonumber(call('ZSCORE', ARRIVALS, last) or 0), {}
  for _, item in ipairs(call('SMEMBERS', person_key(person))) do
    local arrived = tonumber(call('ZSCORE', ARRIVALS, item) or 0)
    if arrived < deadline or (arrived == deadline and update_id_of(item) < update_id_of(last)) then
      erased[#erased + 1] = { item, call('HGETALL', item_key(item)) }
      delete_item(item)
      call('SREM', person_key(person), item)
    end
  end
  return erased
end

function calls.backlog()
  return { call('ZCARD', ARRIVALS), now - (lowest_score(ARRIVALS) or now) }
end

