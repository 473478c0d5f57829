-- Each call is atomic, so that nothing can be attached to a result that /forget has just erased.

local counts = prefix .. 'corrections'

local function history(sender) return prefix .. 'history:' .. sender end
local function traces(sender) return prefix .. 'traces:' .. sender end
local function result(id) return prefix .. 'result:' .. id end

local function starts(text, start) return text:sub(1, #start) == start end

-- Lists `key` among a sender's traces, which is how /forget finds it. The list outlives no trace.
local function trace(sender, key, lifetime)
  local list = traces(sender)
  call('ZREMRANGEBYSCORE', list, '-inf', '(' .. now)
  call('ZADD', list, now + lifetime, key)
  call('PEXPIREAT', list, call('ZRANGE', list, -1, -1, 'WITHSCORES')[2])
end

local function uncount(correction)
  if call('HINCRBY', counts, correction, -1) <= 0 then
    call('HDEL', counts, correction)
  end
end

local function erase_result(key, with_corrections)
  local fields = call('HGETALL', key)
  for i = 1, #fields, 2 do
    local field, value = fields[i], fields[i + 1]
    if starts(field, 'said:') then
      call('DEL', prefix .. field)
    elseif starts(field, 'correction:') and with_corrections then
      uncount(value)
    elseif field == 'asker' or field == 'poster' then
      call('ZREM', traces(value), key)
      call('ZREM', history(value), key)
    end
  end
  call('DEL', key)
end

function calls.note(sender, name, value, lifetime)
  call('SET', prefix .. name, value, 'PX', lifetime)
  trace(sender, prefix .. name, lifetime)
end

function calls.save(id, json, asker, poster, lifetime, most)
  local key, list = result(id), history(asker)
  call('HSET', key, 'result', json, 'asker', asker, 'poster', poster)
  call('PEXPIRE', key, lifetime)
  trace(asker, key, lifetime)
  if poster ~= asker then trace(poster, key, lifetime) end

  call('ZREMRANGEBYSCORE', list, '-inf', now - lifetime)
  call('ZADD', list, now + time[2] % 1000 / 1000, key)
  call('PEXPIRE', list, lifetime)
  for _, oldest in ipairs(call('ZRANGE', list, 0, -most - 1)) do
    call('ZREM', list, oldest)
    erase_result(oldest, false)
  end
end

-- `last` and `correcting` are empty unless the answer was to a new photo of the asker's own.
function calls.answered(said, json, last, last_json, correcting, ...)
  for _, id in ipairs({...}) do
    local key = result(id)
    local lifetime = call('PTTL', key)
    if lifetime > 0 then
      call('SET', prefix .. said, json, 'PX', lifetime)
      call('HSET', key, said, 1)
      if last ~= '' then
        calls.note(call('HGET', key, 'asker'), last, last_json, lifetime)
        call('DEL', prefix .. correcting)
      end
    end
  end
end

function calls.keep_card(id, field, file_id)
  if call('EXISTS', result(id)) == 1 then call('HSET', result(id), field, file_id) end
end

function calls.correct(id, subject, correction)
  local key, field = result(id), 'correction:' .. subject
  if call('EXISTS', key) == 0 then return end
  local earlier = call('HGET', key, field)
  if earlier then uncount(earlier) end
  call('HSET', key, field, correction)
  call('HINCRBY', counts, correction, 1)
end

function calls.forget(sender)
  for _, key in ipairs(call('ZRANGE', traces(sender), 0, -1)) do
    if starts(key, result('')) then erase_result(key, true) else call('DEL', key) end
  end
  call('DEL', traces(sender), history(sender))
end
