-- Commit a plan, and atomically make one done entry pending again for a group. Returns the commit's
-- result, or -1 if the entry is no longer on its stream.
local function commit()
-- include: commit
end

local prefix, stream, group, id, just_below = ARGV[1], ARGV[4], ARGV[5], ARGV[6], ARGV[7]
local call, key, pair = redis.call, prefix .. stream, stream .. ':' .. group
local floor_key, marks = prefix .. 'floor:' .. pair, prefix .. 'done:' .. pair

if #call('XRANGE', key, id, id) == 0 then return -1 end
local floor = call('GET', floor_key) or '0-0'
call('SCARD', marks) -- Fails here, before the first write, if it is of the wrong type.
local committed = commit()
if committed ~= 1 then return committed end

-- Lower the floor to below the entry, and mark the entries that it covered as done.
local from = id
repeat
  local ids = {}
  for i, entry in ipairs(call('XRANGE', key, from, floor, 'COUNT', 500)) do ids[i] = entry[1] end
  if #ids > 0 then
    call('SADD', marks, unpack(ids))
    call('SET', floor_key, just_below)
    from = '(' .. ids[#ids]
  end
until #ids < 500
call('SREM', marks, id)

-- Marked as idle for a long time, so the next consumer claims it. An error is ignored: a deleted
-- group is created again, and reads from the start.
redis.pcall('XCLAIM', key, group, 'retry', 0, id, 'TIME', 1, 'RETRYCOUNT', 0, 'FORCE', 'JUSTID')
return 1
