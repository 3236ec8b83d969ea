package access

import (
	"cmp"
	"context"
	"errors"
	"slices"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/metadata"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"

	"github.com/tender-scheduler/tender/services/job-queue/internal/overload"
)

const authorizationKey = "authorization"

// enter lets a call in before its request is read.
func (a *Authorizer) enter(ctx context.Context, method string) (context.Context, session, error) {
	s := session{Caller: Caller{Name: anonymous, Role: admin}}
	if !a.open() {
		var err error
		if s, err = a.authenticate(ctx, metadata.ValueFromIncomingContext(ctx, authorizationKey)); err != nil {
			return ctx, s, a.counted(err)
		}
		if err := cmp.Or(a.limit.take(s.Name, time.Now()), decideByRole(s.Caller, method)); err != nil {
			return ctx, s, a.counted(err)
		}
		if err := overload.Charge(ctx, s.Name); err != nil {
			return ctx, s, err
		}
	}
	return withSession(ctx, s), s, nil
}

// Interceptor lets in every stream of an overload.Server, and must come before those that use
// the caller or the database. Unary calls are let in by Registrar, which every service needs.
func (a *Authorizer) Interceptor() grpc.ServerOption { return grpc.ChainStreamInterceptor(a.intercept) }

func (a *Authorizer) intercept(impl any, stream grpc.ServerStream, info *grpc.StreamServerInfo, handler grpc.StreamHandler) error {
	ctx, s, err := a.enter(stream.Context(), info.FullMethod)
	if err != nil {
		return err
	} else if a.open() {
		return handler(impl, enteredStream{stream, ctx})
	}
	ctx, end := context.WithCancelCause(ctx)
	defer end(nil)
	go func() {
		why := a.awaitEnd(ctx, s, metadata.ValueFromIncomingContext(ctx, authorizationKey))
		end(why)
		// A reader who can come back gets to see why the stream has ended, however slowly.
		if info.IsServerStream && (errors.Is(why, errUnknownToken) || status.Code(why) == codes.PermissionDenied) {
			overload.Abort(ctx)
		}
	}()
	if info.IsClientStream {
		stream = interruptedStream{stream, ctx}
	}
	err = handler(impl, enteredStream{stream, ctx})
	if ended, ok := status.FromError(context.Cause(ctx)); ok && ended != nil && err != nil {
		return ended.Err()
	}
	return err
}

type enteredStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s enteredStream) Context() context.Context { return s.ctx }

// interruptedStream stops waiting for its client once ctx ends. Aborting it would tell the client only CANCELED.
type interruptedStream struct {
	grpc.ServerStream
	ctx context.Context
}

func (s interruptedStream) RecvMsg(req any) error {
	received := make(chan error, 1)
	go func() { received <- s.ServerStream.RecvMsg(req) }() // until the handler returns
	select {
	case err := <-received:
		return err
	case <-s.ctx.Done():
		return s.ctx.Err()
	}
}

// Registrar has the requests of the services that it registers judged, and their replies
// redacted. Interceptors could not: they see a stream's request before it is decoded, and
// would let a stranger's slow request hold up others.
func (a *Authorizer) Registrar(next grpc.ServiceRegistrar, jobs Jobs) grpc.ServiceRegistrar {
	return registrar{a, next, jobs}
}

type registrar struct {
	authorizer *Authorizer
	next       grpc.ServiceRegistrar
	jobs       Jobs
}

func (r registrar) RegisterService(service *grpc.ServiceDesc, impl any) {
	checked := *service
	checked.Methods, checked.Streams = slices.Clone(service.Methods), slices.Clone(service.Streams)
	for i, desc := range service.Methods {
		checked.Methods[i].Handler = r.unary("/"+service.ServiceName+"/"+desc.MethodName, desc.Handler)
	}
	for i, desc := range service.Streams {
		method := "/" + service.ServiceName + "/" + desc.StreamName
		checked.Streams[i].Handler = func(impl any, stream grpc.ServerStream) error {
			return desc.Handler(impl, &judgedStream{stream, r.call(stream.Context(), method)})
		}
	}
	r.next.RegisterService(&checked, impl)
}

func (r registrar) call(ctx context.Context, method string) call {
	return call{authorizer: r.authorizer, caller: CallerOf(ctx), method: method, jobs: r.jobs}
}

func (r registrar) unary(method string, handler grpc.MethodHandler) grpc.MethodHandler {
	return func(impl any, ctx context.Context, receive func(any) error, intercept grpc.UnaryServerInterceptor) (any, error) {
		ctx, _, err := r.authorizer.enter(ctx, method)
		if err != nil {
			return nil, err
		} else if r.authorizer.open() {
			return handler(impl, ctx, receive, intercept)
		}
		c := r.call(ctx, method)
		return handler(impl, ctx, receive, func(ctx context.Context, req any, info *grpc.UnaryServerInfo, serve grpc.UnaryHandler) (any, error) {
			return intercept(ctx, req, info, func(ctx context.Context, req any) (any, error) {
				if err := c.judge(ctx, req.(proto.Message)); err != nil {
					return nil, err
				}
				reply, err := serve(ctx, req)
				if err != nil {
					return nil, err
				}
				r.authorizer.audit(c.caller, method, req.(proto.Message), reply.(proto.Message))
				return c.show(ctx, reply.(proto.Message))
			})
		})
	}
}

type judgedStream struct {
	grpc.ServerStream
	call call
}

func (s *judgedStream) RecvMsg(req any) error {
	if err := s.ServerStream.RecvMsg(req); err != nil {
		return err
	}
	return s.call.judge(s.Context(), req.(proto.Message))
}

func (s *judgedStream) SendMsg(reply any) error {
	shown, err := s.call.show(s.Context(), reply.(proto.Message))
	if err != nil {
		return err
	}
	return s.ServerStream.SendMsg(shown)
}

// AsSpark makes conn's calls those of the Spark identity.
func (a *Authorizer) AsSpark(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	return bearer{conn, a.sparkToken}
}

// AsAdmin makes conn's calls an admin's, for what the job-queue's own settings ask for.
func (a *Authorizer) AsAdmin(conn grpc.ClientConnInterface) grpc.ClientConnInterface {
	return bearer{conn, a.ownToken}
}

// bearer adds a token to unary calls.
type bearer struct {
	grpc.ClientConnInterface
	token string
}

func (b bearer) Invoke(ctx context.Context, method string, req, reply any, options ...grpc.CallOption) error {
	return b.ClientConnInterface.Invoke(metadata.AppendToOutgoingContext(ctx, authorizationKey, "Bearer "+b.token), method, req, reply, options...)
}
