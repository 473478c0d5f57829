-- Users' settings, collections and quiz scores, and the daily counts.
--
-- Takes: redis.lua, and user_key and add_to_index from history.lua.
-- Gives: the calls of Users in users.py and Stats in stats.py.

-- luacheck: read globals user_key add_to_index

-- True once for each update and name, so that a replayed handler counts nothing twice.
local function is_first(update_key, name)
  return update_key == '' or call('HSETNX', update_key, 'counted:' .. name, 1) == 1
end

function calls.read_user(user, ...)
  return call('HMGET', user_key(user), ...)
end

function calls.set_user_field(user, days, field, value)
  call('HSET', user_key(user), field, value)
  call('PEXPIRE', user_key(user), days * DAY)
end

-- A breed's value is when it was first spotted and, while there is only one, the result's id.
function calls.collect(user, days, id, ...)
  for _, change in ipairs({ ... }) do
    local field = 'breed:' .. change:sub(2)
    local first, source = string.match(call('HGET', user_key(user), field) or '', '^(%S+) (%S*)$')
    if change:sub(1, 1) == '+' then
      local only = (not first or source == id) and id or ''
      calls.set_user_field(user, days, field, (first or string.format('%d', now)) .. ' ' .. only)
    elseif source == id then
      call('HDEL', user_key(user), field)
    end
  end
end

function calls.collection(user)
  local fields, spotted = call('HGETALL', user_key(user)), {}
  for i = 1, #fields, 2 do
    local breed = string.match(fields[i], '^breed:(.*)')
    if breed then spotted[#spotted + 1] = { breed, string.match(fields[i + 1], '^%S+') } end
  end
  return spotted
end

-- A scoreboard ends `days` after its first answer, so no score outlives its entry in the index.
function calls.add_score(update_key, chat, user, right, days)
  if is_first(update_key, 'score') then
    local name = 'scores:' .. chat
    local points, answered = string.match(call('HGET', prefix .. name, user) or '0 0', '(%d+) (%d+)')
    call('HSET', prefix .. name, user, (points + right) .. ' ' .. (answered + 1))
    call('PEXPIRE', prefix .. name, days * DAY, 'NX')
    add_to_index(user, name, days * DAY)
  end
end

-- Adds 1 to each named count of today, in UTC. A user is counted once a day, unless `user` is ''.
function calls.count(update_key, stats_prefix, kept_days, user, idle_days, ...)
  if not is_first(update_key, 'stats:' .. (... or '')) then
    return
  end
  local today = tostring(math.floor(now / DAY))
  local key = stats_prefix .. today
  local last = user ~= '' and call('HGET', user_key(user), 'day')
  if user ~= '' and last ~= today then
    call('HINCRBY', key, last and 'returning' or 'new', 1)
    calls.set_user_field(user, idle_days, 'day', today)
  end
  for _, name in ipairs({ ... }) do
    call('HINCRBY', key, name, 1)
  end
  call('PEXPIRE', key, kept_days * DAY, 'NX')
end
