-- Each stream's counts at one instant. Given the first and last id of an earlier call, also how
-- many of those entries are left. That is counted only if the last one is gone.
local prefix, call = ARGV[1], redis.call

local function count(key, first, last)
  local total, page = 0, nil
  repeat
    page = call('XRANGE', key, first, last, 'COUNT', 500)
    total = total + #page
    first = #page > 0 and '(' .. page[#page][1]
  until #page < 500
  return total
end

local streams = {}
for i, asked in ipairs(cjson.decode(ARGV[2])) do
  local name, first, last = asked[1], asked[2], asked[3]
  local key, info = prefix .. name, {}
  local flat = call('EXISTS', key) == 1 and call('XINFO', 'STREAM', key) or {}
  for n = 1, #flat, 2 do info[flat[n]] = flat[n + 1] end
  local length = info.length or 0
  local released = tonumber(call('HGET', prefix .. 'archive:released-count', name)) or 0
  streams[i] = {
    length,
    length > 0 and info['first-entry'][1] or '',
    length > 0 and info['last-entry'][1] or '',
    released,
    (info['entries-added'] or 0) - length - released,
    last ~= '' and count(key, last, last) == 0 and count(key, first, last),
  }
end
return { call('TIME'), call('GET', prefix .. 'seq') or '0', call('ZCARD', prefix .. 'timers'), streams }
