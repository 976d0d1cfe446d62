-- Numbers that change whenever history does: five counters, then the given streams' and trails'
-- lengths. It reads no entry, so it is cheap enough to run every second.
-- include: archived_length
local prefix, call = ARGV[1], redis.call

local numbers = {
  tonumber(call('GET', prefix .. 'seq')) or 0,
  call('LLEN', prefix .. 'archive:segments'),
  call('HLEN', prefix .. 'losses'),
  call('SCARD', prefix .. 'losses:acknowledged'),
  call('ZCARD', prefix .. 'timers'),
}
for _, stream in ipairs(cjson.decode(ARGV[2])) do
  numbers[#numbers + 1] = call('XLEN', prefix .. stream)
end
for _, subject in ipairs(cjson.decode(ARGV[3])) do
  numbers[#numbers + 1] = archived_length(subject) + call('LLEN', prefix .. 'trail:' .. subject)
end
return numbers
