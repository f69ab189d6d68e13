#!/usr/bin/env bash
# The seven points with bash and curl alone. Strings stay JSON-escaped, and are decoded only to be printed.
LC_ALL=C
tools='[{"name":"local_time","description":"The current date and time in an IANA time zone.",
"input_schema":{"type":"object","properties":{"timezone":{"type":"string"}},"required":["timezone"]}}]'

# Sets $value to the string field $1 of the JSON in $2.
field() {
  local pattern="\"$1\": *"'"(([^"\]|\\.)*)"'
  value=
  [[ $2 =~ $pattern ]] && value=${BASH_REMATCH[1]}
}

# Sets $value to the "type" in the JSON $2 that matches $1, wherever it stands among the keys.
type_of() {
  local pattern="\"type\": *\"($1)\""
  value=
  [[ $2 =~ $pattern ]] && value=${BASH_REMATCH[1]}
}

# Prints the text that the JSON string $1 stands for.
decode() {
  local LC_ALL=C.UTF-8 text=${1//'\\'/'\x5c'} pair='\\u([dD][89abAB]..)\\u(....)' point
  while [[ $text =~ $pair ]]; do
    printf -v point '\\U%08x' $((0x10000 + (0x${BASH_REMATCH[1]} - 0xd800 << 10) + 0x${BASH_REMATCH[2]} - 0xdc00))
    text=${text/"${BASH_REMATCH[0]}"/"$point"}
  done
  text=${text//'\"'/'"'}
  printf %b "${text//'\/'//}"
}

# Adds the result of the call with id $1 and input $2 to $results.
answer() {
  local outcome='"content":"unknown time zone","is_error":true'
  field timezone "$2"
  value=${value//'\/'//}
  if [[ $value != *.* && -f /usr/share/zoneinfo/$value ]]; then
    TZ=$value printf -v outcome '"content":"%(%F %T %z)T"' -1
  fi
  results+=",{\"type\":\"tool_result\",\"tool_use_id\":\"$1\",$outcome}"
}

IFS= read -rd '' prompt
prompt=${prompt//'\'/'\\'}
prompt=${prompt//'"'/'\"'}
while [[ $prompt =~ [[:cntrl:]] ]]; do
  printf -v escape '\\u%04x' "'${BASH_REMATCH[0]}"
  prompt=${prompt//"${BASH_REMATCH[0]}"/"$escape"}
done
messages="{\"role\":\"user\",\"content\":\"$prompt\"}"

while :; do
  blocks='' results='' stop='' printed='' other=''
  while IFS= read -r line || [[ $line ]]; do
    [[ $line == data:* ]] || { other+=$line; continue; }
    type_of 'content_block_[a-z]+|message_delta|error' "$line"
    case $value in
      content_block_start)
        start=${line#*'"content_block":'} joined='' signature=''
        start=${start%\}*}
        ;;
      content_block_delta)
        if field text "$line"; then
          joined+=$value printed=1
          decode "$value"
        elif field partial_json "$line" || field thinking "$line"; then
          joined+=$value
        elif field signature "$line"; then
          signature=$value
        fi
        ;;
      content_block_stop)
        type_of 'text|thinking|tool_use' "$start"
        case $value in
          text) [[ $joined ]] && blocks+=",{\"type\":\"text\",\"text\":\"$joined\"}" ;;
          thinking) blocks+=",{\"type\":\"thinking\",\"thinking\":\"$joined\",\"signature\":\"$signature\"}" ;;
          tool_use)
            input=$(decode "${joined:-"{}"}")
            field id "$start" && id=$value
            field name "$start"
            blocks+=",{\"type\":\"tool_use\",\"id\":\"$id\",\"name\":\"$value\",\"input\":$input}"
            answer "$id" "$input"
            ;;
          *) blocks+=",$start" ;;
        esac
        ;;
      message_delta) field stop_reason "$line" && stop=$value ;;
      error) other=$line ;;
    esac
  done < <(
    curl -sSN "${ANTHROPIC_BASE_URL:-https://api.anthropic.com}/v1/messages" --data-binary @- \
      -H "x-api-key: $ANTHROPIC_API_KEY" -H 'anthropic-version: 2023-06-01' -H 'content-type: application/json' \
      <<<"{\"model\":\"claude-opus-5-5\",\"max_tokens\":32000,\"stream\":true,\"messages\":[$messages],\"tools\":$tools}"
  )
  [[ $printed ]] && echo
  if [[ ! $stop ]]; then
    field message "$other"
    decode "${value:-no complete reply}\n" >&2
    exit 1
  fi
  [[ $stop == tool_use ]] || exit 0
  messages+=",{\"role\":\"assistant\",\"content\":[${blocks#,}]},{\"role\":\"user\",\"content\":[${results#,}]}"
done
