-- Set the idle time of the entries that a consumer still owns, and return those that it does not.
-- With `release`, reset their delivery counts: they were given up on purpose, not lost in a crash.
local key, group, consumer, idle_ms, release = ARGV[1] .. ARGV[2], ARGV[3], ARGV[4], ARGV[5], ARGV[6]

local lost = {}
for _, id in ipairs(cjson.decode(ARGV[7])) do
  local pending = redis.call('XPENDING', key, group, id, id, 1, consumer)[1]
  if not pending then
    lost[#lost + 1] = id
  elseif release == '1' or pending[4] > 0 then -- A renewal must not undo a release.
    local deliveries = release == '1' and 0 or pending[4]
    redis.call('XCLAIM', key, group, consumer, 0, id,
      'IDLE', idle_ms, 'RETRYCOUNT', deliveries, 'JUSTID')
  end
end
return lost
