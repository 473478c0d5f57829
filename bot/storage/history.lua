-- Results, and the notes and corrections that go with them.
--
-- Takes: redis.lua. Gives: the calls of History in history.py.
-- Each call is atomic, so that nothing can be attached to a result that /forget has just erased.
-- A result is a string: its asker, a space, its photo's poster, a space, and the packed record.

-- luacheck: read globals cjson

local function result_key(id) return prefix .. 'result:' .. id end
local function extras_key(id) return prefix .. 'extras:' .. id end
local function history_key(sender) return prefix .. 'history:' .. sender end
local function corrected_key(file, which) return prefix .. 'corrected:' .. file .. ':' .. which end
local function user_key(user) return prefix .. 'user:' .. user end
local function index_key(sender) return prefix .. 'traces:' .. sender end

-- Calls another function, unless /forget has erased the update that it is called for.
function calls.for_update(update_key, name, ...)
  if update_key ~= '' and call('EXISTS', update_key) == 0 then
    return 'forgotten'
  end
  return calls[name](...)
end

-- Lists a key's name in a sender's index, where /forget finds it. The index outlives no such key.
local function add_to_index(sender, name, lifetime)
  local index = index_key(sender)
  call('ZREMRANGEBYSCORE', index, '-inf', '(' .. now)
  call('ZADD', index, now + lifetime, name)
  call('PEXPIREAT', index, call('ZRANGE', index, -1, -1, 'WITHSCORES')[2])
end

local function uncount(counts_key, correction)
  if call('HINCRBY', counts_key, correction, -1) <= 0 then
    call('HDEL', counts_key, correction)
  end
end

-- With a `counts_key`, its corrections are taken out of the counts too.
local function erase_result(id, counts_key)
  local asker, poster = string.match(call('GET', result_key(id)) or '', '^(%S+) (%S+) ')
  if asker then
    call('ZREM', history_key(asker), id)
    call('ZREM', index_key(poster), 'result:' .. id)
  end
  local extras, file = call('HGETALL', extras_key(id)), call('HGET', extras_key(id), 'file')
  for i = 1, #extras, 2 do
    local subject = string.match(extras[i], '^correction:(.*)')
    if subject and counts_key then uncount(counts_key, extras[i + 1]) end
    if subject and file then call('DEL', corrected_key(file, subject)) end
  end
  call('DEL', result_key(id), extras_key(id))
end

-- Sets one of a result's cards or corrections, unless the result is gone.
function calls.set_extra(id, field, value)
  local lifetime = call('PTTL', result_key(id))
  if lifetime > 0 then
    call('HSET', extras_key(id), field, value)
    call('PEXPIRE', extras_key(id), lifetime)
    return true
  end
end

function calls.note(sender, name, value, lifetime)
  call('SET', prefix .. name, value, 'PX', lifetime)
  add_to_index(sender, name, lifetime)
end

function calls.drop_note(name)
  call('DEL', prefix .. name)
end

function calls.save(id, stored, asker, poster, lifetime, most)
  local earlier = call('GET', result_key(id))
  call('SET', result_key(id), earlier or stored, 'PX', lifetime)
  call('PEXPIRE', extras_key(id), lifetime)
  if poster ~= asker then
    add_to_index(poster, 'result:' .. id, lifetime)
  end
  local history = history_key(asker)
  call('ZREMRANGEBYSCORE', history, '-inf', now - lifetime)
  call('ZADD', history, now + time[2] % 1000 / 1000, id)
  call('PEXPIRE', history, lifetime)
  for _, oldest in ipairs(call('ZRANGE', history, 0, -most - 1)) do
    call('ZREM', history, oldest)
    erase_result(oldest)
  end
  return earlier
end

-- Changes a result that is still there, whose cards are then out of date.
function calls.replace(id, stored)
  call('SET', result_key(id), stored, 'XX', 'KEEPTTL')
  for _, field in ipairs(call('HKEYS', extras_key(id))) do
    if string.match(field, '^card:') then call('HDEL', extras_key(id), field) end
  end
end

-- Notes a sender's last photo, unless a newer one is noted: photos that wait can be overtaken.
-- One that has a result is kept as long as that.
function calls.note_last_photo(sender, name, last, message_id, id, lifetime)
  local noted = cjson.decode(call('GET', prefix .. name) or '{}').message_id or 0
  lifetime = id == '' and tonumber(lifetime) or call('PTTL', result_key(id))
  if lifetime > 0 and noted <= tonumber(message_id) then
    calls.note(sender, name, last, lifetime)
  end
end

-- Replaces the correction of a subject in a file, through whichever result that was made.
-- An empty correction only withdraws it.
function calls.correct(id, file, subject, correction, counts_key)
  local field, holder = 'correction:' .. subject, corrected_key(file, subject)
  local lifetime = call('PTTL', result_key(id))
  if lifetime <= 0 then
    return
  end
  for _, each in ipairs({ id, call('GETDEL', holder) or id }) do
    local earlier = call('HGET', extras_key(each), field)
    if earlier then
      uncount(counts_key, earlier)
      call('HDEL', extras_key(each), field)
    end
  end
  if correction ~= '' then
    calls.set_extra(id, field, correction)
    calls.set_extra(id, 'file', file)
    call('SET', holder, id, 'PX', lifetime)
    call('HINCRBY', counts_key, correction, 1)
  end
end

-- Erases all about a sender. Returns the results that went, each as its id and its string.
function calls.forget(sender, counts_key)
  local ids, erased = call('ZRANGE', history_key(sender), 0, -1), {}
  for _, name in ipairs(call('ZRANGE', index_key(sender), 0, -1)) do
    local id = string.match(name, '^result:(.*)')
    if id then
      ids[#ids + 1] = id
    elseif string.match(name, '^scores:') then
      call('HDEL', prefix .. name, sender)
    else
      calls.drop_note(name)
    end
  end
  for _, id in ipairs(ids) do
    erased[#erased + 1] = { id, call('GET', result_key(id)) }
    erase_result(id, counts_key)
  end
  call('DEL', index_key(sender), history_key(sender), user_key(sender))
  return erased
end

