-- Drop the start of trails, as far as it has left its streams. Their lengths do not change. Each
-- plan is a subject, its expected length, how many of its last events to keep, and when to review
-- it review_at (0: when more of it leaves a stream).
-- include: archived_length
local prefix, call = ARGV[1], redis.call
local review, budget = prefix .. 'archive:review', 2000 -- The rest stays in the review queue.

-- A deleted entry goes like an archived one, or its trail would grow in Redis for ever.
local function has_left(kept, place)
  if call('HEXISTS', kept, place) == 1 then return true end
  local stream, id = string.match(place, '(%S+) (%S+)')
  if #call('XRANGE', prefix .. stream, id, id) > 0 then return false end
  return call('SET', prefix .. 'archive:has-gaps', 1)
end

for _, plan in ipairs(cjson.decode(ARGV[2])) do
  local subject, length, keep, review_at = plan[1], plan[2], plan[3], plan[4]
  local trail, kept = prefix .. 'trail:' .. subject, prefix .. 'archive:kept:' .. subject
  local listed = call('LLEN', trail)
  if archived_length(subject) + listed == length then
    if keep == 0 and call('HLEN', kept) < listed then keep = listed end -- All or none.
    local counts, field = count_slot(subject)
    while listed > keep and has_left(kept, call('LINDEX', trail, 0)) do
      if budget == 0 then return end
      call('HINCRBY', counts, field, 1) -- First, since it is what a full server can refuse.
      call('HDEL', kept, call('LPOP', trail))
      listed, budget = listed - 1, budget - 1
    end
    if review_at > 0 then call('ZADD', review, review_at, subject) else call('ZREM', review, subject) end
  end
end
