-- Given alternating names and cursors: each key's type, its next cursor ('0' at the end) and a
-- page.
local prefix, call, most = ARGV[1], redis.call, 500
local scans = { set = 'SSCAN', hash = 'HSCAN', zset = 'ZSCAN' }

local pages = {}
for n = 2, #ARGV, 2 do
  local key, cursor = prefix .. ARGV[n], ARGV[n + 1]
  local kind, page = call('TYPE', key).ok, { '0', {} }
  if kind == 'string' then
    page[2] = { call('GET', key) }
  elseif kind == 'list' then
    local items = call('LRANGE', key, cursor, cursor + most - 1)
    page = { #items == most and string.format('%d', cursor + most) or '0', items }
  elseif scans[kind] then
    page = call(scans[kind], key, cursor, 'COUNT', most)
  end
  pages[#pages + 1] = { kind, page[1], page[2] }
end
return pages
