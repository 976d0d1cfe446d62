-- Remove archived entries from the front of a stream, keeping a copy with each of their trails.
-- Returns 1, or 0 if another archiver was first or the stream's groups have changed.
-- include: compare_ids
local prefix, plan = ARGV[1], cjson.decode(ARGV[2])
local call, stream, released = redis.call, prefix .. plan.stream, prefix .. 'archive:released'

if (call('HGET', released, plan.stream) or '') ~= plan.before then return 0 end
for _, flat in ipairs(call('EXISTS', stream) == 1 and call('XINFO', 'GROUPS', stream) or {}) do
  if not plan.groups[flat[2]] then return 0 end
end
for group in pairs(plan.groups) do
  local floor = call('GET', prefix .. 'floor:' .. plan.stream .. ':' .. group) or '0-0'
  if is_after(plan.entries[#plan.entries][1], floor) then return 0 end
end

for _, leaving in ipairs(plan.entries) do
  local id = leaving[1]
  local entry = call('XRANGE', stream, id, id)[1]
  for _, subject in ipairs(entry and leaving[2] or {}) do
    call('HSET', prefix .. 'archive:kept:' .. subject, plan.stream .. ' ' .. id, cjson.encode(entry))
    call('ZADD', prefix .. 'archive:review', 0, subject)
  end
end
call('HSET', released, plan.stream, plan.after)
call('HINCRBY', released .. '-count', plan.stream, call('XTRIM', stream, 'MINID', plan.first_to_stay))
return 1
