-- Take or renew a named lease for `ms`, unless another owner holds it. With 0 ms, give it up.
local key, name, owner, ms = ARGV[1] .. 'leases', ARGV[2], ARGV[3], tonumber(ARGV[4])
local time = redis.call('TIME')
local now = time[1] * 1000 + math.floor(time[2] / 1000)
local ends, holder = string.match(redis.call('HGET', key, name) or '', '^(%d+) (.*)$')
if holder and holder ~= owner and tonumber(ends) > now then
  return 0
end
if ms == 0 then
  redis.call('HDEL', key, name)
else
  redis.call('HSET', key, name, string.format('%.0f %s', now + ms, owner))
end
return 1
