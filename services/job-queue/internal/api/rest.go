package api

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"reflect"
	"regexp"
	"strconv"
	"strings"

	"github.com/grpc-ecosystem/grpc-gateway/v2/runtime"
	"google.golang.org/genproto/googleapis/rpc/errdetails"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/encoding/protojson"
	"google.golang.org/protobuf/proto"

	tenderv1 "github.com/tender-scheduler/tender/gen/tender/v1"
	"github.com/tender-scheduler/tender/internal/core/validation"
	"github.com/tender-scheduler/tender/internal/platform/hostguard"
	"github.com/tender-scheduler/tender/internal/platform/tracing"
	"github.com/tender-scheduler/tender/internal/yamlproto"
	"github.com/tender-scheduler/tender/services/job-queue/internal/access"
	"github.com/tender-scheduler/tender/services/job-queue/internal/overload"
)

// NewREST translates REST to gRPC calls on conn, so both pass the same checks. It
// answers to IP addresses, localhost and hosts.
func NewREST(ctx context.Context, conn *grpc.ClientConn, hosts []string, limits overload.Limits) (http.Handler, error) {
	codec := &bodyCodec{runtime.JSONPb{MarshalOptions: protojson.MarshalOptions{EmitDefaultValues: true}}}
	mux := runtime.NewServeMux(
		runtime.WithMarshalerOption(runtime.MIMEWildcard, codec),
		runtime.WithForwardResponseOption(beginWatch),
		runtime.WithErrorHandler(replyError),
		runtime.WithStreamErrorHandler(replyStreamError),
		runtime.WithIncomingHeaderMatcher(forwardHeader),
	)
	routed := queryConn{conn}
	err := errors.Join(
		tenderv1.RegisterAccessServiceHandlerClient(ctx, mux, tenderv1.NewAccessServiceClient(routed)),
		tenderv1.RegisterJobServiceHandlerClient(ctx, mux, tenderv1.NewJobServiceClient(routed)),
		tenderv1.RegisterPoolServiceHandlerClient(ctx, mux, tenderv1.NewPoolServiceClient(routed)),
		tenderv1.RegisterWebhookServiceHandlerClient(ctx, mux, tenderv1.NewWebhookServiceClient(routed)),
		tenderv1.RegisterScheduleServiceHandlerClient(ctx, mux, tenderv1.NewScheduleServiceClient(routed)),
		tenderv1.RegisterQueueServiceHandlerClient(ctx, mux, tenderv1.NewQueueServiceClient(routed)),
		tenderv1.RegisterAgentServiceHandlerClient(ctx, mux, tenderv1.NewAgentServiceClient(routed)),
		tenderv1.RegisterEventServiceHandlerClient(ctx, mux, tenderv1.NewEventServiceClient(routed)),
		tenderv1.RegisterFrameworkServiceHandlerClient(ctx, mux, tenderv1.NewFrameworkServiceClient(routed)),
		tenderv1.RegisterExecutorServiceHandlerClient(ctx, mux, tenderv1.NewExecutorServiceClient(routed)),
		tenderv1.RegisterUsageServiceHandlerClient(ctx, mux, tenderv1.NewUsageServiceClient(routed)),
		tenderv1.RegisterUploadServiceHandlerClient(ctx, mux, tenderv1.NewUploadServiceClient(routed)),
	)
	bodies := overload.NewBodies(limits)
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		w.Header().Set("X-Content-Type-Options", "nosniff")
		if err := hostguard.Check(r, hosts); err != nil {
			runtime.HTTPError(r.Context(), mux, codec, w, r, status.Error(codes.PermissionDenied, err.Error()))
			return
		}
		if r.Method == http.MethodPost && r.URL.Path == "/v1/uploads" {
			if upload, err := putArchive(w, r, tenderv1.NewUploadServiceClient(conn)); err != nil {
				runtime.HTTPError(r.Context(), mux, codec, w, r, err)
			} else {
				runtime.ForwardResponseMessage(r.Context(), mux, codec, w, r, upload)
			}
			return
		}
		for pattern, serve := range rawRoutes {
			if route := pattern.FindStringSubmatch(r.URL.Path); route != nil && (r.Method == http.MethodGet || r.Method == http.MethodHead) {
				if err := serve(w, r, tenderv1.NewJobServiceClient(conn), route); err != nil {
					runtime.HTTPError(r.Context(), mux, codec, w, r, err)
				}
				return
			}
		}
		release, err := bodies.Admit(w, r, access.CallerOf(r.Context()).Name)
		defer release()
		if err != nil {
			runtime.HTTPError(r.Context(), mux, codec, w, r, err)
			return
		}
		mux.ServeHTTP(w, r.WithContext(context.WithValue(withQuery(r), headerKey{}, w.Header())))
	}), err
}

// rawRoutes give bytes as they are, which the gateway could only give as JSON.
var rawRoutes = map[*regexp.Regexp]func(http.ResponseWriter, *http.Request, tenderv1.JobServiceClient, []string) error{
	outputRoute: serveOutput, logRoute: serveLog,
}

func replyError(ctx context.Context, mux *runtime.ServeMux, codec runtime.Marshaler, w http.ResponseWriter, r *http.Request, err error) {
	setRetryAfter(w.Header(), err)
	runtime.DefaultHTTPErrorHandler(ctx, mux, codec, w, r, err)
}

// headerKey finds a reply's http.Header, which the gateway does not pass to replyStreamError.
type headerKey struct{}

func replyStreamError(ctx context.Context, err error) *status.Status {
	setRetryAfter(ctx.Value(headerKey{}).(http.Header), err)
	return status.Convert(err)
}

// setRetryAfter tells HTTP clients which refusals are worth repeating.
func setRetryAfter(header http.Header, err error) {
	for _, detail := range status.Convert(err).Details() {
		if retry, ok := detail.(*errdetails.RetryInfo); ok {
			header.Set("Retry-After", strconv.FormatInt(retry.GetRetryDelay().GetSeconds(), 10))
		}
	}
}

// beginWatch answers a watcher at once. The gateway would wait for the first event.
func beginWatch(ctx context.Context, w http.ResponseWriter, response proto.Message) error {
	md, _ := runtime.ServerMetadataFromContext(ctx)
	if response != nil || len(md.HeaderMD.Get(afterHeader))+len(md.HeaderMD.Get(begunHeader)) == 0 {
		return nil
	}
	w.Header().Set("Content-Type", "application/json")
	return http.NewResponseController(w).Flush()
}

// envelopeBytes allows for what a request has beside its body, such as its id.
const envelopeBytes = 1 << 10

// bodyCodec writes the gateway's usual JSON, and reads bodies as job files are read.
type bodyCodec struct{ runtime.JSONPb }

func (*bodyCodec) NewDecoder(body io.Reader) runtime.Decoder {
	return runtime.DecoderFunc(func(target any) error {
		data, err := io.ReadAll(body)
		if err != nil {
			return err
		}
		documents, err := yamlproto.Parse(data)
		switch {
		case err != nil:
			return fmt.Errorf("the body cannot be read as JSON or YAML: %w", err)
		case len(documents) == 0:
			return io.EOF
		case len(documents) > 1:
			return fmt.Errorf("the body holds %d documents, and may hold one", len(documents))
		}
		msg := messageAt(target)
		if err := documents[0].Unmarshal(msg); err != nil {
			return err
		}
		if size := proto.Size(msg); size > validation.MaxRequestBytes-envelopeBytes {
			return fmt.Errorf("the request comes to %d bytes once it is encoded, and the limit is %d", size, validation.MaxRequestBytes-envelopeBytes)
		}
		return documents[0].CheckInputs()
	})
}

// messageAt is the message that the gateway wants filled: a request, or one that a
// nil field of a request is made to point to.
func messageAt(target any) proto.Message {
	if msg, ok := target.(proto.Message); ok {
		return msg
	}
	field := reflect.ValueOf(target).Elem()
	field.Set(reflect.New(field.Type().Elem()))
	return field.Interface().(proto.Message)
}

// forwardHeader lets a call continue its caller's trace.
func forwardHeader(name string) (string, bool) {
	if strings.EqualFold(name, tracing.Header) {
		return tracing.Header, true
	}
	return runtime.DefaultHeaderMatcher(name)
}
