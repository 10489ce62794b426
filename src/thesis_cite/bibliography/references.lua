-- Puts the bibliography into the metadata exactly as citeproc receives it.
-- `--to csljson` would lose dates such as "in press" and ignore the document's language.

local function as_metadata(value)
  if type(value) == 'number' then
    return tostring(value)
  elseif type(value) == 'table' and pandoc.utils.type(value) ~= 'Inlines' then
    local copy = {}
    for key, item in pairs(value) do
      copy[key] = as_metadata(item)
    end
    return copy
  end
  return value
end

function Pandoc(document)
  local references = pandoc.utils.references(document)
  return pandoc.Pandoc({}, { references = pandoc.MetaList(as_metadata(references)) })
end
