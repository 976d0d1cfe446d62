-- Advance a group's floor over the consecutive done entries above it, and drop their marks. Returns
-- how many entries it passed.
local prefix, stream, group, most = ARGV[1], ARGV[2], ARGV[3], tonumber(ARGV[4])
local floor = prefix .. 'floor:' .. stream .. ':' .. group
local marks = prefix .. 'done:' .. stream .. ':' .. group

most = math.min(most, redis.call('SCARD', marks))
if most == 0 then return 0 end

local ids = {}
local above = '(' .. (redis.call('GET', floor) or '0-0')
for i, entry in ipairs(redis.call('XRANGE', prefix .. stream, above, '+', 'COUNT', most)) do
  ids[i] = entry[1]
end
if #ids == 0 then return 0 end

local marked = redis.call('SMISMEMBER', marks, unpack(ids))
local run = 0
while marked[run + 1] == 1 do run = run + 1 end
if run > 0 then
  redis.call('SET', floor, ids[run])
  redis.call('SREM', marks, unpack(ids, 1, run))
end
return run
