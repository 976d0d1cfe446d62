-- Atomically write events, trail entries, timers, done marks and acknowledgements. Returns 1; 0 if
-- a guard fails or the work is already done; -2 if Redis has lost history.
-- include: done_entries
-- include: archived_length
local prefix, plan, lines = ARGV[1], cjson.decode(ARGV[2]), ARGV[3]
local call, steps, labels = redis.call, plan.steps, plan.labels
local trail = prefix .. 'trail:'
local timers = prefix .. 'timers'

-- Lua does not roll back, so every check comes before the first write. That includes reading
-- each key that will be written, which fails here if it is of the wrong type.
local stored = call('MGET', prefix .. 'format', prefix .. 'seq')
local stored_format, our_format, last_seq = stored[1], plan.format or 1, tonumber(stored[2] or 0)
if stored_format and (tonumber(stored_format) or math.huge) > our_format then
  return redis.error_reply('NEWERFORMAT the data is of a newer format')
end
if plan.min_seq and last_seq < plan.min_seq then return -2 end
local has_failures
if steps then
  if #done_among(prefix, steps.stream, steps.group, steps.ids) > 0 then return 0 end
  has_failures = call('HLEN', prefix .. 'trouble:' .. steps.stream .. ':' .. steps.group) > 0
  call('XLEN', prefix .. steps.stream)
end
local guards = plan.guards or {}
for subject, length in pairs(guards) do
  if archived_length(subject) + call('LLEN', trail .. subject) ~= length then return 0 end
end
for _, timer in ipairs(plan.fired or {}) do
  if not call('ZSCORE', timers, timer) then return 0 end
end
call('ZCARD', timers)

-- An id is a time and the sequence number. The time must put it after the stream's last id.
local function id_start(key)
  local now = call('TIME')
  local ms = now[1] * 1000 + math.floor(now[2] / 1000)
  local info = call('EXISTS', key) == 1 and call('XINFO', 'STREAM', key) or {}
  for i = 1, #info, 2 do
    if info[i] == 'last-generated-id' then
      local last_ms, last_n = string.match(info[i + 1], '(%d+)-(%d+)')
      local would_collide = tonumber(last_n) > last_seq
      ms = math.max(ms, last_ms + (would_collide and 1 or 0))
    end
  end
  assert(ms < 2 ^ 53, key .. ' has an id that no other can follow')
  return string.format('%.0f-', ms)
end

local streams, trail_keys = {}, {}
for n = 1, #labels do
  local label = labels[n]
  local name = label[1]
  if not streams[name] then
    streams[name] = { key = prefix .. name, id_start = id_start(prefix .. name) }
  end
  for i = 3, #label do
    local key = trail .. label[i]
    if not guards[label[i]] then call('LLEN', key) end -- A guarded trail has been read.
    trail_keys[#trail_keys + 1] = key
  end
end
local manual_entries = {}
for _, entry in ipairs(plan.manual_entries or {}) do
  if not call('LPOS', trail .. entry[1], entry[2]) then manual_entries[#manual_entries + 1] = entry end
end

-- A full server refuses only a script's first write, so the first is one that it can refuse.
local seq = call('INCRBY', prefix .. 'seq', #labels) - #labels
if #labels > 0 and not stored_format then call('SET', prefix .. 'format', our_format) end

for _, entry in ipairs(manual_entries) do
  call('RPUSH', trail .. entry[1], entry[2])
end
local find, substring, format = string.find, string.sub, string.format
local from, pushed = 1, 0
for n = 1, #labels do
  local label = labels[n]
  local stream, number = streams[label[1]], format('%d', seq + n)
  local id, line_end = stream.id_start .. number, find(lines, '\n', from, true)
  call('XADD', stream.key, id,
    'seq', number, 'type', label[2], 'subject', label[3], 'data', substring(lines, from, line_end - 1))
  for _ = 3, #label do
    pushed = pushed + 1
    call('RPUSH', trail_keys[pushed], label[1] .. ' ' .. id)
  end
  from = line_end + 1
end
for _, timer in ipairs(plan.fired or {}) do
  call('ZREM', timers, timer)
end
for _, timer in ipairs(plan.timers or {}) do
  call('ZADD', timers, timer[1], timer[2])
end
if steps then
  local pair = steps.stream .. ':' .. steps.group
  local floor = prefix .. 'floor:' .. pair
  local above = '(' .. (call('GET', floor) or '0-0')
  local lowest = call('XRANGE', prefix .. steps.stream, above, '+', 'COUNT', 1)[1]
  if steps.unbroken and lowest and lowest[1] == steps.ids[1] then
    call('SET', floor, steps.ids[#steps.ids]) -- Work done in order needs no marks.
  else
    call('SADD', prefix .. 'done:' .. pair, unpack(steps.ids))
  end
  if has_failures then call('HDEL', prefix .. 'trouble:' .. pair, unpack(steps.ids)) end
  call('XACK', prefix .. steps.stream, steps.group, unpack(steps.ids))
end
return 1
