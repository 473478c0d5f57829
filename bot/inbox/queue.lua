-- Updates wait in lanes, one for each chat. A stream holds the names of the lanes that have work,
-- so one holder at a time has a lane, and lanes take turns. Follows streams.lua.
--
-- An item of a lane is one update or one album: a hash of its updates, of the calls to Telegram
-- that were made for it, and of its counts of failures and crashes.

local ALBUM_SIZE = 10
local ALBUM_PAUSE = SECOND
local COUNT_UP_TO = 64
local ITEM_LIFE = 7 * DAY
local SEEN_LIFE = 25 * HOUR -- Telegram repeats an update for a day at most

local ARRIVALS = prefix .. 'arrivals'

local function lane_key(lane) return prefix .. 'lane:' .. lane end
local function item_key(item) return prefix .. 'item:' .. item end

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

local function store(stream, lane, album, update_id, checksum, update)
  local album_key = album ~= '' and prefix .. 'album:' .. lane .. ':' .. album
  local item = album_key and call('GET', album_key)
  if not item then
    item = update_id .. '-' .. checksum
    call('HSET', item_key(item), 'arrived', now)
    call('PEXPIRE', item_key(item), ITEM_LIFE)
    call('RPUSH', lane_key(lane), item)
    call('ZADD', ARRIVALS, now, item)
    add(stream, lane)
  end
  local key = item_key(item)
  call('HSET', key, 'update:' .. update_id, update)
  local size = call('HINCRBY', key, 'size', 1)
  if album_key then
    call('SET', album_key, item, 'PXAT', call('PEXPIRETIME', key))
    call('HSET', key, 'album', album_key, 'grew', now)
    if size == ALBUM_SIZE and call('HEXISTS', key, 'gathering') == 1 then
      unpark(stream, lane)
    end
  end
end

function calls.accept(...)
  local values = { ... }
  for i = 1, #values, 6 do
    local stream, lane, album, update_id, checksum, update = unpack(values, i, i + 5)
    if is_new(update_id, checksum) then
      store(prefix .. stream, lane, album, update_id, checksum, update)
    end
  end
end

function held.done(stream, id, lane)
  local item = call('LPOP', lane_key(lane))
  if item then
    call('DEL', item_key(item))
    call('ZREM', ARRIVALS, item)
  end
  if call('EXISTS', lane_key(lane)) == 1 then
    park(stream, id, lane, 0)
  else
    finish(stream, id, lane)
  end
end

local function count_waiting(lane)
  local count = 0
  for _, item in ipairs(call('LRANGE', lane_key(lane), 0, COUNT_UP_TO)) do
    count = count + (call('HGET', item_key(item), 'size') or 0)
  end
  return count
end

function open(stream, id, lane, reclaimed)
  call('ZREM', stream .. ':stalled', lane)
  local item = call('LINDEX', lane_key(lane), 0)
  local key = item_key(item or '')
  local arrived, size, album_key, grew = unpack(call('HMGET', key, 'arrived', 'size', 'album', 'grew'))
  if not arrived then -- it has expired
    return held.done(stream, id, lane)
  end
  if album_key then
    if tonumber(size) < ALBUM_SIZE and now < grew + ALBUM_PAUSE then
      call('HSET', key, 'gathering', 1)
      return park(stream, id, lane, grew + ALBUM_PAUSE - now)
    end
    call('DEL', album_key) -- a latecomer starts another item
    call('HDEL', key, 'album', 'gathering')
  end
  if reclaimed then
    call('HINCRBY', key, 'crashes', 1)
  end
  return { item, now - arrived, count_waiting(lane), call('HGETALL', key) }
end

function held.note(_, _, _, item, field, value)
  if call('EXISTS', item_key(item)) == 1 then
    call('HSET', item_key(item), field, value)
  end
end

function held.park(stream, id, lane, delay, item, failures)
  held.note(stream, id, lane, item, 'failures', failures)
  park(stream, id, lane, tonumber(delay))
end

-- Parks a lane until a worker is alive, or for `delay` at most.
function held.stall(stream, id, lane, delay)
  park(stream, id, lane, tonumber(delay))
  call('ZADD', stream .. ':stalled', now, lane)
end

function calls.wake(stream)
  stream = prefix .. stream
  for _, lane in ipairs(call('ZRANGE', stream .. ':stalled', 0, 999)) do
    call('ZREM', stream .. ':stalled', lane)
    unpark(stream, lane)
  end
end

-- Moves the first item to another lane, where it holds up nothing that is behind it here.
function held.move(stream, id, lane, other)
  call('LMOVE', lane_key(lane), lane_key(other), 'LEFT', 'RIGHT')
  add(stream, other)
  park(stream, id, lane, 0)
end

function calls.backlog()
  return { call('ZCARD', ARRIVALS), now - (lowest_score(ARRIVALS) or now) }
end

-- Whether it is the caller's turn, as it is one replica's each hour.
function calls.hourly()
  return call('SET', prefix .. 'hourly', 1, 'NX', 'PX', HOUR) and 1 or 0
end

