// The seven points with Go's standard library alone.
package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"time"
)

type object = map[string]any

type event struct {
	Type  string
	Index int
	Block object `json:"content_block"`
	Error struct{ Message string }
	Delta struct {
		Type, Text, Thinking, Signature string
		PartialJSON                     string `json:"partial_json"`
		StopReason                      string `json:"stop_reason"`
	}
}

var tools = []object{{
	"name":        "local_time",
	"description": "The current date and time in an IANA time zone.",
	"input_schema": object{
		"type":       "object",
		"properties": object{"timezone": object{"type": "string"}},
		"required":   []string{"timezone"},
	},
}}

func fail(reason any) {
	fmt.Fprintln(os.Stderr, reason)
	os.Exit(1)
}

func must[T any](value T, err error) T {
	if err != nil {
		fail(err)
	}
	return value
}

func send(messages []object) io.ReadCloser {
	base := os.Getenv("ANTHROPIC_BASE_URL")
	if base == "" {
		base = "https://api.anthropic.com"
	}
	body := must(json.Marshal(object{
		"model": "claude-opus-5-5", "max_tokens": 32000, "stream": true, "messages": messages, "tools": tools,
	}))
	request := must(http.NewRequest("POST", base+"/v1/messages", bytes.NewReader(body)))
	request.Header.Set("x-api-key", os.Getenv("ANTHROPIC_API_KEY"))
	request.Header.Set("anthropic-version", "2023-06-01")
	request.Header.Set("content-type", "application/json")
	response := must(http.DefaultClient.Do(request))
	if response.StatusCode >= 300 {
		var failure event
		if json.NewDecoder(response.Body).Decode(&failure) != nil {
			fail(response.Status)
		}
		fail(failure.Error.Message)
	}
	return response.Body
}

func receive(body io.ReadCloser) (content []object, stopReason string) {
	defer body.Close()
	input, printed := "", false
	lines := bufio.NewScanner(body)
	lines.Buffer(nil, 1<<26)
	for lines.Scan() {
		var e event
		data, isData := bytes.CutPrefix(lines.Bytes(), []byte("data:"))
		if !isData || json.Unmarshal(data, &e) != nil {
			continue
		}
		switch {
		case e.Type == "error":
			fail(e.Error.Message)
		case e.Type == "content_block_start":
			content, input = append(content, e.Block), ""
		case e.Type == "content_block_stop" && input != "":
			content[e.Index]["input"] = json.RawMessage(input)
		case e.Type == "message_delta":
			stopReason = e.Delta.StopReason
		case e.Delta.Type == "input_json_delta":
			input += e.Delta.PartialJSON
		case e.Delta.Type == "thinking_delta":
			content[e.Index]["thinking"] = content[e.Index]["thinking"].(string) + e.Delta.Thinking
		case e.Delta.Type == "signature_delta":
			content[e.Index]["signature"] = e.Delta.Signature
		case e.Delta.Type == "text_delta":
			content[e.Index]["text"] = content[e.Index]["text"].(string) + e.Delta.Text
			fmt.Print(e.Delta.Text)
			printed = true
		}
	}
	if printed {
		fmt.Println()
	}
	return content, must(stopReason, lines.Err())
}

func answer(call object) object {
	var input struct{ Timezone string }
	result := object{"type": "tool_result", "tool_use_id": call["id"]}
	var zone *time.Location
	err := json.Unmarshal(must(json.Marshal(call["input"])), &input)
	if err == nil {
		zone, err = time.LoadLocation(input.Timezone)
	}
	if err != nil {
		result["content"], result["is_error"] = err.Error(), true
	} else {
		result["content"] = time.Now().In(zone).Format("2006-01-02 15:04:05 -07:00")
	}
	return result
}

func main() {
	messages := []object{{"role": "user", "content": string(must(io.ReadAll(os.Stdin)))}}
	for {
		content, stopReason := receive(send(messages))
		if stopReason != "tool_use" {
			return
		}
		var results []object
		for _, block := range content {
			if block["type"] == "tool_use" {
				results = append(results, answer(block))
			}
		}
		messages = append(messages,
			object{"role": "assistant", "content": content}, object{"role": "user", "content": results})
	}
}
